#include "server/post_mortem.h"

#include "job/diagnosis.h"
#include "loop/workers.h"
#include "server/log_copy.h"
#include "why/examination.h"
#include "why/transcript.h"
#include "wire/task.h"

#define LOST_OUTPUT_HEADING " bytes lost from "

enum {
    LAST_LINE_COUNT = 10,
    STACK_LINE_COUNT = 24,
    SIGNAL_EXIT_BASE = 128,
};

/* The places of streams in a request and in the transcript. */
enum {
    MAIN_STREAM,
    SECOND_STREAM,
    NOTES_STREAM,
};

typedef enum Method {
    METHOD_RULES,
    METHOD_LAST_LINES, /* the cause is known, and the log shows how far the task had got */
    METHOD_STACKS,
} Method;

/* A worker's, once the log has been read. */
typedef struct Inquiry {
    Method method;
    bool wants_last_lines;
    int64_t exit_code;
    GPtrArray *site_books;
    Transcript *transcript;
    json_t *result;
} Inquiry;

typedef struct Reading {
    json_t *ending;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;

    const Site *site;
    char *folder;
    char *streams[TRANSCRIPT_STREAM_COUNT]; /* the first few */
    int64_t sizes[TRANSCRIPT_STREAM_COUNT];
    Buffer notes;
    Inquiry *inquiry; /* until a worker has it */
    json_t *result;
} Reading;

/* On a worker */

static void set_quotation(json_t *result, const char *key, char *text)
{
    if (text)
        json_object_set_new(result, key, json_from_bytes(text));
    g_free(text);
}

static char *quote_last_lines(const GPtrArray *lines)
{
    char *quotation = lines_quote_last(lines, MAIN_STREAM, LAST_LINE_COUNT);
    return quotation ? quotation : lines_quote_last(lines, SECOND_STREAM, LAST_LINE_COUNT);
}

static bool inquire(void *data, GError **error G_GNUC_UNUSED)
{
    Inquiry *inquiry = data;
    g_autoptr(GPtrArray) lines = transcript_lines(inquiry->transcript);
    if (inquiry->method == METHOD_RULES)
        json_object_update_new(inquiry->result, examine_log(lines, inquiry->site_books, inquiry->exit_code));
    else if (inquiry->method == METHOD_STACKS)
        set_quotation(inquiry->result, "evidence", lines_quote_first(lines, MAIN_STREAM, STACK_LINE_COUNT));
    else
        set_quotation(inquiry->result, "evidence", lines_quote_last(lines, -1, LAST_LINE_COUNT));
    if (inquiry->wants_last_lines)
        set_quotation(inquiry->result, "last_lines", quote_last_lines(lines));
    return true;
}

static void inquiry_free(void *data)
{
    Inquiry *inquiry = data;
    g_clear_pointer(&inquiry->site_books, g_ptr_array_unref);
    transcript_free(inquiry->transcript);
    json_decref(inquiry->result);
    g_free(inquiry);
}

/* What the runner knows */

static void add_remark(Transcript *transcript, const char *text)
{
    g_autofree char *line = g_strconcat("\nstoker: ", text, "\n", NULL);
    transcript_add(transcript, NOTES_STREAM, bytes_of_text(line));
}

/* The notes have the end of each stream that could not be kept, unless even they found no room. */
static void add_lost_output(Reading *reading)
{
    Transcript *transcript = reading->inquiry->transcript;
    for (size_t index = 0; index < reading->notes.size; index++)
        reading->notes.data[index] = reading->notes.data[index] ? reading->notes.data[index] : ' ';
    const char *notes = buffer_text(&reading->notes);
    if (!strstr(notes, LOST_OUTPUT_HEADING))
        add_remark(transcript, "the end of its log could not be written");
    for (size_t stream = NOTES_STREAM; stream-- > 0;) {
        g_autofree char *heading = g_strconcat(LOST_OUTPUT_HEADING, reading->streams[stream], ":", NULL);
        const char *start = reading->streams[stream] ? strstr(notes, heading) : NULL;
        if (!start)
            continue;
        start += strlen(heading);
        const char *end = strstr(start, "\nstoker: ");
        transcript_add(transcript, NOTES_STREAM,
                       (Bytes){(const uint8_t *)start, end ? (size_t)(end - start) : strlen(start)});
    }
}

/* Reading */

static void finish_inquiry(void *data, const GError *error G_GNUC_UNUSED)
{
    const Reading *reading = data;
    json_object_update(reading->ending, reading->result);
    reading->done(reading->data, NULL);
}

static void begin_inquiry(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Reading *reading = data;
    if (reading->streams[NOTES_STREAM] && !error)
        add_lost_output(reading);
    g_autofree char *remark = json_get_bytes(reading->ending, "text");
    if (remark && job_ending_reason(reading->ending) == ENDING_EXITED)
        add_remark(reading->inquiry->transcript, remark);
    reading->result = json_incref(reading->inquiry->result);
    workers_run(reading->lifetime, inquire, g_steal_pointer(&reading->inquiry), inquiry_free, finish_inquiry,
                reading);
}

static void keep_chunk(void *data, Bytes chunk)
{
    Reading *reading = data;
    size_t stream = (size_t)message_number(chunk, CHUNK_STREAM);
    Bytes content = message_bytes(chunk, CHUNK_CONTENT);
    if (stream != NOTES_STREAM)
        transcript_add(reading->inquiry->transcript, stream, content);
    else if (reading->notes.size < TRANSCRIPT_TAIL_SIZE)
        buffer_append(&reading->notes, content.data, content.size);
}

static void keep_size(void *data, Bytes chunk)
{
    uint64_t stream = (uint64_t)message_number(chunk, CHUNK_STREAM);
    if (stream < TRANSCRIPT_STREAM_COUNT)
        ((Reading *)data)->sizes[stream] = MAX(message_number(chunk, CHUNK_OFFSET), 0);
}

static Buffer request_streams(const Reading *reading, bool from_tails)
{
    Buffer request = link_request(LINK_LOGS, reading->folder);
    for (size_t stream = 0; stream < TRANSCRIPT_STREAM_COUNT && reading->streams[stream]; stream++) {
        size_t begun = message_begin(&request, REQUEST_STREAM);
        message_add_text(&request, STREAM_NAME, reading->streams[stream]);
        if (from_tails)
            message_add_number(&request, STREAM_OFFSET,
                               MAX(reading->sizes[stream] - TRANSCRIPT_TAIL_SIZE, 0));
        message_end(&request, begun);
    }
    return request;
}

static void read_tails(void *data, Bytes reply, const GError *error)
{
    Reading *reading = data;
    if (error) {
        begin_inquiry(reading, reply, error);
        return;
    }
    Buffer request = request_streams(reading, true);
    link_call(reading->site->link, reading->lifetime, &request,
              &(LinkHandlers){.data = keep_chunk, .end = begin_inquiry}, reading);
}

/* Lines may be of any length, so a tail is chosen by bytes. A tail of no lines says where a stream ends. */
static void measure_streams(Reading *reading)
{
    Buffer request = request_streams(reading, false);
    message_add_number(&request, REQUEST_LINES, 0);
    link_call(reading->site->link, reading->lifetime, &request,
              &(LinkHandlers){.data = keep_size, .end = read_tails}, reading);
}

static void reading_clear(void *data)
{
    Reading *reading = data;
    g_free(reading->folder);
    for (size_t stream = 0; stream < TRANSCRIPT_STREAM_COUNT; stream++)
        g_free(reading->streams[stream]);
    buffer_clear(&reading->notes);
    g_clear_pointer(&reading->inquiry, inquiry_free);
    json_decref(reading->result);
}

/* What to read */

static Method choose_method(const json_t *ending)
{
    Ending reason = job_ending_reason(ending);
    if (reason == ENDING_HUNG)
        return METHOD_STACKS;
    bool is_open = reason == ENDING_EXITED || reason == ENDING_SETUP_FAILED;
    return is_open && !json_get_number(ending, "memory_kills") ? METHOD_RULES : METHOD_LAST_LINES;
}

static void choose_streams(Reading *reading, const Task *task)
{
    Ending reason = job_ending_reason(reading->ending);
    if (reason == ENDING_HUNG || reason == ENDING_SETUP_FAILED) {
        reading->streams[MAIN_STREAM] = g_strdup(reason == ENDING_HUNG ? LOG_STACKS : LOG_SETUP);
        return;
    }
    g_autofree char *prefix = role_log_prefix(task->role, json_get_number(reading->ending, "process"));
    reading->streams[MAIN_STREAM] = g_strconcat(prefix, LOG_STDERR, NULL);
    reading->streams[SECOND_STREAM] = g_strconcat(prefix, LOG_STDOUT, NULL);
    if (json_get_number(reading->ending, "lost_log_bytes"))
        reading->streams[NOTES_STREAM] = g_strdup(LOG_NOTES);
}

static Inquiry *inquiry_new(const Server *server, const Placement *placement, const json_t *ending)
{
    /* Others' output buries a task's last lines, and nobody follows a framework's log. */
    bool is_alone =
        placement->job->size == 1 && placement->task->role->processes <= 1 && !placement->job->type;
    int64_t signal = MIN(json_get_number(ending, "signal"), SIGNAL_EXIT_BASE);
    GPtrArray *site_books = server->config->rule_books;
    Inquiry *inquiry = g_new(Inquiry, 1);
    *inquiry = (Inquiry){
        .method = choose_method(ending),
        .wants_last_lines = !is_alone && job_ending_may_be_to_blame(ending, placement->task),
        .exit_code = signal ? SIGNAL_EXIT_BASE + signal : json_get_number(ending, "exit_code"),
        .site_books = site_books ? g_ptr_array_ref(site_books) : NULL,
        .transcript = transcript_new(),
        .result = json_object(),
    };
    return inquiry;
}

void post_mortem_begin(Server *server, const Placement *placement, json_t *ending, Lifetime *lifetime,
                       DoneCallback done, void *data)
{
    const Job *job = placement->job;
    const Task *task = placement->task;
    if (!task_has_log(task) ||
        !(job_ending_may_be_to_blame(ending, task) || job_ending_stands_for_all(ending, task))) {
        done(data, NULL);
        return;
    }
    bool is_copied = log_is_copied(task);
    Reading *reading = lifetime_alloc(lifetime, sizeof(Reading));
    *reading = (Reading){
        .ending = ending,
        .lifetime = lifetime,
        .done = done,
        .data = data,
        .site = is_copied ? server_own_site(server) : placement->site,
        .folder = is_copied ? log_folder(job, job->attempt, task) : g_strdup(placement->task_folder),
        .inquiry = inquiry_new(server, placement, ending),
    };
    lifetime_on_end(lifetime, reading_clear, reading);
    choose_streams(reading, task);
    /* The odd process comes first among the stacks, so those are read from their start. */
    if (reading->inquiry->method == METHOD_STACKS)
        read_tails(reading, (Bytes){0}, NULL);
    else
        measure_streams(reading);
}
