/* Where a job's processes stand: asked of its runners now, or as they kept it when it hung. */
#include <inttypes.h>

#include "base/files.h"
#include "loop/workers.h"
#include "server/log_copy.h"
#include "server/routes.h"
#include "server/session.h"
#include "server/stack_view.h"
#include "server/task_choice.h"
#include "wire/task.h"

enum {
    PATIENCE = 30 * 1000,
    TOTAL_SIZE_LIMIT = 256 * 1024 * 1024,
};

typedef struct Inquiry Inquiry;

/* What is known of one task. */
typedef struct Answer {
    Inquiry *inquiry;
    int64_t rank;
    int64_t role;
    bool is_awaited;
    Buffer received; /* not yet a whole packet */
    Buffer capture;
    char *path;    /* of the stored one */
    char *trouble; /* why there is none */
} Answer;

/* Counted by reference, since a worker may outlast the call. */
struct Inquiry {
    Call *call;
    int64_t attempt;
    bool is_gang;
    bool is_stored;
    Answer *answers;
    int64_t count;
    int64_t awaited_count;
    size_t size_limit; /* of each capture */
    json_t *view;
};

static void inquiry_clear(void *data)
{
    Inquiry *inquiry = data;
    for (Answer *answer = inquiry->answers; answer < inquiry->answers + inquiry->count; answer++) {
        buffer_clear(&answer->received);
        buffer_clear(&answer->capture);
        g_free(answer->path);
        g_free(answer->trouble);
    }
    g_free(inquiry->answers);
    json_decref(inquiry->view);
}

static void inquiry_release(void *inquiry)
{
    g_atomic_rc_box_release_full(inquiry, inquiry_clear);
}

static void add_to_capture(Answer *answer, Bytes piece)
{
    size_t room = answer->inquiry->size_limit - answer->capture.size;
    buffer_append(&answer->capture, piece.data, MIN(piece.size, room));
}

static void read_stored(Answer *answer)
{
    g_autoptr(GString) text = file_read(answer->path, STACKS_SIZE_LIMIT, NULL);
    if (text)
        add_to_capture(answer, (Bytes){(const uint8_t *)text->str, text->len});
    else
        answer->trouble = g_strdup("it kept no stacks");
}

static bool build_view(void *data, GError **error G_GNUC_UNUSED)
{
    Inquiry *inquiry = data;
    AUTO_STACKS stacks = {0};
    json_t *missing = json_array();
    for (Answer *answer = inquiry->answers; answer < inquiry->answers + inquiry->count; answer++) {
        if (answer->path)
            read_stored(answer);
        stacks_add(&stacks, answer->rank, answer->role, buffer_bytes(&answer->capture));
        if (answer->trouble)
            json_array_append_new(missing, json_pack("{sI so}", "task", (json_int_t)answer->rank, "reason",
                                                     json_from_bytes(answer->trouble)));
    }
    inquiry->view = stacks_view(&stacks, inquiry->is_gang);
    json_object_update_new(inquiry->view, json_pack("{sI sb so}", "attempt", (json_int_t)inquiry->attempt,
                                                    "stored", inquiry->is_stored, "missing", missing));
    return true;
}

static void reply(void *data, const GError *error G_GNUC_UNUSED)
{
    Inquiry *inquiry = data;
    Call *call = inquiry->call;
    const Job *job = call->job;
    bool is_empty = json_array_size(json_object_get(inquiry->view, "groups")) == 0;
    if (is_empty && inquiry->is_stored && inquiry->attempt < job->attempt)
        call_refuse(call, ERROR_CONFLICT,
                    "attempt %" PRId64 " of job %" PRId64 " kept no stacks; only a hang does",
                    inquiry->attempt, job->id);
    else if (is_empty && inquiry->is_stored)
        call_refuse(call, ERROR_CONFLICT,
                    "job %" PRId64 " %s %s; only a job that is running, or has ended in a hang, has stacks",
                    job->id, job_state_is_final(job->state) ? "has" : "is", job_state_name(job->state));
    else
        call_reply(call, 200, json_incref(inquiry->view));
}

static void conclude(Inquiry *inquiry)
{
    workers_run(inquiry->call->lifetime, build_view, g_atomic_rc_box_acquire(inquiry), inquiry_release, reply,
                inquiry);
}

static void count_answer(Inquiry *inquiry)
{
    if (--inquiry->awaited_count == 0)
        conclude(inquiry);
}

/* Takes `trouble`, which may be NULL. */
static void settle(Answer *answer, char *trouble)
{
    if (!answer->is_awaited) {
        g_free(trouble);
        return;
    }
    answer->is_awaited = false;
    answer->trouble = trouble;
    count_answer(answer->inquiry);
}

static void take_packets(void *data, Bytes bytes)
{
    Answer *answer = data;
    if (!answer->is_awaited)
        return;
    buffer_append(&answer->received, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&answer->received);
    for (Packet packet; answer->is_awaited && packet_take(&rest, &packet);) {
        Bytes content = packet.content;
        if (packet.type == PACKET_OUTPUT)
            add_to_capture(answer, content);
        else if (packet.type == PACKET_FAILURE)
            settle(answer, g_strndup((const char *)content.data, content.size));
        else if (packet.type == PACKET_EXIT)
            settle(answer, content.size == 1 && *content.data == 0 ? NULL : g_strdup("the capture failed"));
    }
    if (!packet_may_follow(rest))
        settle(answer, g_strdup("what its runner sent is damaged"));
    buffer_discard(&answer->received, answer->received.size - rest.size);
}

static void lose_task(void *answer, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    settle(answer, g_strdup(error ? error->message : "the connection to it has ended"));
}

static void give_up(void *data)
{
    Inquiry *inquiry = data;
    for (int64_t index = 0; index < inquiry->count; index++)
        settle(&inquiry->answers[index], g_strdup("it does not answer"));
}

static void ask(Call *call, const Task *task, Answer *answer)
{
    Site *site = task->state == JOB_RUNNING ? session_find_site(call, task) : NULL;
    if (!site) {
        answer->trouble = task->state == JOB_RUNNING
                              ? g_strdup("its cloud is no longer in the configuration")
                              : g_strdup_printf("it %s %s", job_state_is_final(task->state) ? "has" : "is",
                                                job_state_name(task->state));
        return;
    }
    answer->is_awaited = true;
    answer->inquiry->awaited_count++;
    site_hurry(site);
    Buffer opening = site_request_session(site, call->job, task, SESSION_GUEST);
    LinkHandlers handlers = {.data = take_packets, .end = lose_task};
    AUTO_BUFFER request = {0};
    AUTO_BUFFER packet = {0};
    message_add_number(&request, OPEN_STACKS, true);
    packet_append(&packet, PACKET_OPEN, buffer_bytes(&request));
    link_call_send(link_call(site->link, call->lifetime, &opening, &handlers, answer), buffer_bytes(&packet));
}

static void gather(Call *call, int64_t attempt, RankRange ranks)
{
    const Job *job = call->job;
    Inquiry *inquiry = g_atomic_rc_box_new(Inquiry);
    *inquiry = (Inquiry){
        .call = call,
        .attempt = attempt,
        .is_gang = job->size > 1,
        .is_stored = attempt < job->attempt || job->state != JOB_RUNNING,
        .answers = g_new0(Answer, ranks.count),
        .count = ranks.count,
        .awaited_count = 1,
        .size_limit = MIN(STACKS_SIZE_LIMIT, TOTAL_SIZE_LIMIT / (size_t)ranks.count),
    };
    lifetime_on_end(call->lifetime, inquiry_release, inquiry);
    for (int64_t index = 0; index < ranks.count; index++) {
        const Task *task = &job->tasks[ranks.first + index];
        Answer *answer = &inquiry->answers[index];
        *answer = (Answer){inquiry, task->rank, .role = task->role - job->roles};
        g_autofree char *folder = inquiry->is_stored && attempt > 0 ? log_folder(job, attempt, task) : NULL;
        if (folder)
            answer->path = g_build_filename(folder, LOG_STACKS, NULL);
        if (!inquiry->is_stored)
            ask(call, task, answer);
    }
    lifetime_after(call->lifetime, PATIENCE, give_up, inquiry);
    count_answer(inquiry);
}

void route_stacks(Call *call)
{
    g_autoptr(GError) error = NULL;
    RankRange ranks = {0};
    int64_t attempt = call->job->attempt;
    if (job_is_sweep(call->job))
        call_refuse(call, ERROR_CONFLICT,
                    "job %" PRId64 " is a sweep, and has no processes; name one of its trials",
                    call->job->id);
    else if (!call_choose_tasks(call, &ranks, &error) || !call_number(call, "attempt", &attempt, &error))
        call_fail(call, error);
    else if (attempt != call->job->attempt && (attempt < 1 || attempt > call->job->attempt))
        call_refuse(call, ERROR_NOT_FOUND, "job %" PRId64 " has no attempt %" PRId64 "; its last is %" PRId64,
                    call->job->id, attempt, call->job->attempt);
    else
        gather(call, attempt, ranks);
}
