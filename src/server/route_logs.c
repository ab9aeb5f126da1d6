/* A job's log, relayed from its task folder at the pace of the client, and closed by the job's summary. */
#include <inttypes.h>

#include "job/diagnosis.h"
#include "server/log_copy.h"
#include "server/routes.h"
#include "wire/task.h"

enum {
    STREAM_COUNT = 4,
    ALL_LINES = -1,
    FROM_THE_START = -1,
};

static const struct {
    const char *name;
    bool background;
} streams[STREAM_COUNT] = {{LOG_STDOUT, false}, {LOG_STDERR, false}, {LOG_SETUP, true}, {LOG_NOTES, true}};

typedef struct LogReader {
    Call *call; /* whose job is kept up to date while following */
    bool follow;
    int64_t lines;
    int64_t offsets[STREAM_COUNT];
    size_t first_stream;
    size_t stream_count; /* 1 means bare bytes */
    bool deleted;
} LogReader;

static void proceed(Call *call);

static bool read_parameters(LogReader *reader, GError **error)
{
    const char *only = http_request_query(reader->call->request, "stream", 0);
    for (size_t index = 0; index < STREAM_COUNT; index++) {
        reader->offsets[index] = FROM_THE_START;
        if (!call_number(reader->call, streams[index].name, &reader->offsets[index], error))
            return false;
        if (g_strcmp0(only, streams[index].name) == 0) {
            reader->first_stream = index;
            reader->stream_count = 1;
        }
    }
    if (only && reader->stream_count != 1)
        return error_set(error, ERROR_INVALID, "stream must be stdout, stderr, setup or notes");
    return call_number(reader->call, "lines", &reader->lines, error);
}

static void write_chunk(const LogReader *reader, const char *stream, int64_t offset, Bytes content)
{
    if (reader->stream_count > 1) {
        g_autofree char *header = g_strdup_printf("%s %" PRId64 " %zu\n", stream, offset, content.size);
        (void)call_write(reader->call, header);
    }
    call_relay(reader->call, content);
}

static void say(const LogReader *reader, const char *text)
{
    g_autofree char *line = g_strconcat("stoker: ", text, "\n", NULL);
    if (reader->stream_count > 1)
        write_chunk(reader, "server", 0, bytes_of_text(line));
}

static void relay_chunk(void *data, Bytes chunk)
{
    const LogReader *reader = ((Call *)data)->state;
    uint64_t place = (uint64_t)message_number(chunk, CHUNK_STREAM);
    if (place >= reader->stream_count)
        return;
    if (message_number(chunk, CHUNK_LINE_CUT))
        say(reader, "the next line is too long to show whole; leave out -n to get all of it");
    write_chunk(reader, streams[reader->first_stream + place].name, message_number(chunk, CHUNK_OFFSET),
                message_bytes(chunk, CHUNK_CONTENT));
}

static char *explain_lag(const Server *server, const Job *job)
{
    g_autofree char *trouble = server_explain_unreachable(server, job);
    return trouble ? g_strconcat("the log may be behind, since ", trouble, NULL) : NULL;
}

static void finish(const LogReader *reader)
{
    const Job *job = reader->call->job;
    g_autofree char *closing = NULL;
    if (reader->deleted)
        closing = g_strdup_printf("job %" PRId64 " was deleted", job->id);
    else if (job_state_is_final(job->state))
        closing = job_summarize(job);
    else
        closing = explain_lag(reader->call->server, job);
    if (closing)
        say(reader, closing);
    http_respond_end(reader->call->request);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Call *call = data;
    call->source = NULL;
    if (error && !error_is(error, ERROR_UNREACHABLE)) {
        say(call->state, error->message);
        finish(call->state);
    } else if (error) {
        call_fail(call, error);
    } else {
        finish(call->state);
    }
}

static void begin_reading(LogReader *reader, bool follow)
{
    Call *call = reader->call;
    const Task *task = &call->job->tasks[0];
    bool is_copied = log_is_copied(task);
    const Site *site = is_copied ? server_own_site(call->server) : call_site(call, task);
    if (!site)
        return;
    g_autofree char *folder =
        is_copied ? log_copy_folder(call->job, task)
                  : task_path(task, job_task_folder(call->job, call->job->attempt, task->rank));
    Buffer request = link_request(LINK_LOGS, folder);
    for (size_t index = reader->first_stream; index < reader->first_stream + reader->stream_count; index++) {
        size_t begun = message_begin(&request, REQUEST_STREAM);
        message_add_text(&request, STREAM_NAME, streams[index].name);
        if (reader->offsets[index] != FROM_THE_START)
            message_add_number(&request, STREAM_OFFSET, reader->offsets[index]);
        if (streams[index].background)
            message_add_number(&request, STREAM_BACKGROUND, 1);
        message_end(&request, begun);
    }
    if (reader->lines != ALL_LINES)
        message_add_number(&request, REQUEST_LINES, reader->lines);
    if (follow)
        message_add_number(&request, REQUEST_FOLLOW, 1);
    LinkHandlers handlers = {.data = relay_chunk, .end = finish_reading};
    call->source = link_call(site->link, call->lifetime, &request, &handlers, call);
}

/* For a job that has yet to start: whatever it prints is new to this reader, even if that has to resume. */
static void start_from_the_beginning(LogReader *reader)
{
    for (size_t index = 0; reader->lines != ALL_LINES && index < STREAM_COUNT; index++)
        write_chunk(reader, streams[index].name, MAX(reader->offsets[index], 0), (Bytes){0});
    reader->lines = ALL_LINES;
}

static void note_change(void *data, json_t *deletion)
{
    LogReader *reader = data;
    reader->deleted = deletion != NULL;
    if (deletion)
        proceed(reader->call);
    else
        call_refresh_job(reader->call, proceed);
}

/* Runs at first, and while following, after every change of the job. */
static void proceed(Call *call)
{
    LogReader *reader = call->state;
    bool more_may_come = reader->follow && !reader->deleted && !job_state_is_final(call->job->state);
    if (more_may_come)
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, note_change, reader);
    if (call->source) {
        if (!more_may_come)
            link_call_send(call->source, (Bytes){0});
    } else if (task_has_log(&call->job->tasks[0]) && !reader->deleted) {
        begin_reading(reader, more_may_come);
    } else if (more_may_come) {
        start_from_the_beginning(reader);
    } else {
        finish(reader);
    }
}

void route_logs(Call *call)
{
    LogReader *reader = lifetime_alloc(call->lifetime, sizeof(LogReader));
    *reader = (LogReader){call, call_flag(call, "follow"), ALL_LINES, .stream_count = STREAM_COUNT};
    call->state = reader;
    g_autoptr(GError) error = NULL;
    if (!read_parameters(reader, &error)) {
        call_fail(call, error);
        return;
    }
    call_begin_stream(call,
                      reader->stream_count > 1 ? "application/vnd.stoker.log" : "application/octet-stream");
    proceed(call);
}
