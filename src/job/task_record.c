/* From a runner's records (wire/task.h) to events. */
#include "base/text.h"
#include "job/diagnosis.h"
#include "job/event.h"
#include "wire/message.h"
#include "wire/task.h"

enum {
    TEXT_LIMIT = 2000,
};

/* The last microsecond that a date can show: the end of the year 9999. */
#define TIME_LIMIT (INT64_C(253402300800) * G_USEC_PER_SEC - 1)

static void copy_text(json_t *data, const char *key, Bytes record, RecordField field)
{
    g_autofree char *cut = g_strndup(message_text(record, field), TEXT_LIMIT);
    g_autofree char *printable = text_escape(cut);
    if (*printable)
        json_object_set_new(data, key, json_from_bytes(printable));
}

static void copy_number(json_t *data, const char *key, Bytes record, RecordField field)
{
    if (message_has(record, field))
        json_object_set_new(data, key, json_integer(MAX(message_number(record, field), 0)));
}

static Ending ending_of(EndReason reason)
{
    switch (reason) {
    case END_EXITED:
        return ENDING_EXITED;
    case END_START_FAILED:
        return ENDING_START_FAILED;
    case END_SETUP_FAILED:
        return ENDING_SETUP_FAILED;
    case END_TIMED_OUT:
        return ENDING_TIMED_OUT;
    case END_STOPPED:
        return ENDING_STOPPED;
    case END_TERMINATED:
        return ENDING_TERMINATED;
    case END_HUNG:
        return ENDING_HUNG;
    case END_IDLE:
        return ENDING_IDLE;
    case END_GANG_FAILED:
        return ENDING_COLLATERAL;
    case END_GANG_SUCCEEDED:
        return ENDING_DISMISSED;
    }
    return ENDING_LOST;
}

static json_t *read_end(Bytes record)
{
    json_t *data = job_ending_new(ending_of((EndReason)message_number(record, END_REASON)), NULL);
    copy_number(data, "exit_code", record, END_EXIT_CODE);
    copy_number(data, "signal", record, END_SIGNAL);
    copy_number(data, "memory_kills", record, END_MEMORY_KILLS);
    copy_number(data, "cpu_time", record, END_CPU_TIME);
    copy_number(data, "peak_memory", record, END_PEAK_MEMORY);
    copy_number(data, "lost_log_bytes", record, END_LOST_LOG_BYTES);
    copy_number(data, "process", record, END_PROCESS);
    copy_number(data, "gang_outcome", record, END_GANG_OUTCOME);
    copy_number(data, "gang_rank", record, END_GANG_RANK);
    copy_text(data, "gang_text", record, END_GANG_TEXT);
    return data;
}

bool job_event_from_record(Bytes record, JobEvent *ret_event)
{
    static const JobEventType types[] = {
        [RECORD_CLAIM] = EVENT_CLAIMED, [RECORD_STEP] = EVENT_STEP,         [RECORD_RUNNING] = EVENT_RUNNING,
        [RECORD_NOTICE] = EVENT_NOTICE, [RECORD_STOPPING] = EVENT_STOPPING, [RECORD_END] = EVENT_ENDED,
    };
    int64_t kind = message_number(record, RECORD_KIND);
    if (kind < RECORD_CLAIM || kind > RECORD_END)
        return false;
    json_t *data = kind == RECORD_END ? read_end(record) : json_object();
    copy_text(data, "text", record, RECORD_TEXT);
    copy_number(data, "pid", record, RECORD_PID);
    if (message_has(record, STEP_DEVICES))
        json_object_set_new(data, "devices", json_integer(message_number(record, STEP_DEVICES)));
    copy_number(data, "time_off", record, STEP_TIME_OFF);
    copy_text(data, "host", record, CLAIM_HOST);
    copy_text(data, "cpu_method", record, RUNNING_CPU_METHOD);
    copy_text(data, "memory_method", record, RUNNING_MEMORY_METHOD);
    copy_text(data, "logout", record, RUNNING_LOGOUT);
    copy_text(data, "driver", record, NOTICE_GPU_DRIVER);
    copy_text(data, "cuda", record, NOTICE_CUDA);
    int64_t time = message_number(record, RECORD_TIME);
    *ret_event = (JobEvent){types[kind], CLAMP(time, 1, TIME_LIMIT), data};
    return true;
}
