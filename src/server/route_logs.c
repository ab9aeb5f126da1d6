/* A job's log, relayed from its tasks' folders at the pace of the client, and closed by the job's summary. */
#include <inttypes.h>

#include "job/diagnosis.h"
#include "server/log_copy.h"
#include "server/log_sources.h"
#include "server/routes.h"

enum {
    ALL_LINES = -1,
};

typedef struct LogReader {
    Call *call; /* whose job is kept up to date while following */
    bool follow;
    int64_t attempt;
    int64_t lines;
    GArray *sources;
    bool is_bare; /* one source's bytes alone */
    bool deleted;
    int64_t trials_told;
} LogReader;

static void proceed(Call *call);

static const LogSource *source_at(const LogReader *reader, size_t index)
{
    return &g_array_index(reader->sources, LogSource, index);
}

static void write_chunk(const LogReader *reader, const char *stream, int64_t offset, Bytes content)
{
    if (!reader->is_bare) {
        g_autofree char *header = g_strdup_printf("%s %" PRId64 " %zu\n", stream, offset, content.size);
        (void)call_write(reader->call, header);
    }
    call_relay(reader->call, content);
}

static void say(const LogReader *reader, const char *text)
{
    g_autofree char *line = g_strconcat("stoker: ", text, "\n", NULL);
    if (!reader->is_bare)
        write_chunk(reader, "server", 0, bytes_of_text(line));
}

static void relay_chunk(void *data, Bytes chunk)
{
    const LogReader *reader = ((Call *)data)->state;
    uint64_t place = (uint64_t)message_number(chunk, CHUNK_STREAM);
    if (place >= reader->sources->len)
        return;
    if (message_number(chunk, CHUNK_LINE_CUT))
        say(reader, "the next line is too long to show whole; leave out -n to get all of it");
    write_chunk(reader, source_at(reader, place)->name, message_number(chunk, CHUNK_OFFSET),
                message_bytes(chunk, CHUNK_CONTENT));
}

static char *explain_lag(const Server *server, const Job *job)
{
    g_autofree char *trouble = server_explain_unreachable(server, job);
    return trouble ? g_strconcat("the log may be behind, since ", trouble, NULL) : NULL;
}

/* Whether the job went on after it. */
static bool is_past(const LogReader *reader)
{
    return reader->attempt <= reader->call->job->past_attempts;
}

static char *summarize_past(const Job *job, int64_t attempt)
{
    for (size_t index = 0; index < json_array_size(job->history); index++) {
        const json_t *entry = json_array_get(job->history, index);
        if (json_get_number(entry, "attempt") == attempt)
            return json_get_bytes(entry, "message");
    }
    return g_strdup_printf("attempt %" PRId64 " has ended; `stoker events` says how", attempt);
}

static void finish(const LogReader *reader)
{
    const Job *job = reader->call->job;
    g_autofree char *closing = NULL;
    if (reader->deleted)
        closing = g_strdup_printf("job %" PRId64 " was deleted", job->id);
    else if (is_past(reader))
        closing = summarize_past(job, reader->attempt);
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

static void add_stream(Buffer *request, const LogSource *source, const char *folder)
{
    g_autofree char *name = g_build_filename(strrchr(folder, '/') + 1, source->file, NULL);
    size_t begun = message_begin(request, REQUEST_STREAM);
    message_add_text(request, STREAM_NAME, name);
    if (source->offset != LOG_FROM_THE_START)
        message_add_number(request, STREAM_OFFSET, source->offset);
    if (source->is_background)
        message_add_number(request, STREAM_BACKGROUND, 1);
    message_end(request, begun);
}

/* The logs of all of a job's tasks, or their copies, are in neighbouring folders on this machine. */
static void begin_reading(LogReader *reader, bool follow)
{
    Call *call = reader->call;
    const Job *job = call->job;
    const Site *site =
        log_is_copied(job->tasks) ? server_own_site(call->server) : call_site(call, job->tasks);
    if (!site)
        return;
    g_autofree char *first_folder = log_folder(job, reader->attempt, job->tasks);
    g_autofree char *parent = g_path_get_dirname(first_folder);
    Buffer request = link_request(LINK_LOGS, parent);
    for (size_t index = 0; index < reader->sources->len; index++) {
        const LogSource *source = source_at(reader, index);
        g_autofree char *folder = log_folder(job, reader->attempt, &job->tasks[source->rank]);
        add_stream(&request, source, folder);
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
    for (size_t index = 0; reader->lines != ALL_LINES && index < reader->sources->len; index++) {
        const LogSource *source = source_at(reader, index);
        write_chunk(reader, source->name, MAX(source->offset, 0), (Bytes){0});
    }
    reader->lines = ALL_LINES;
}

/* A sweep has no log of its own. */
static void tell_of_trials(LogReader *reader)
{
    const Job *job = reader->call->job;
    int64_t ended = job->trials_succeeded + job->trials_failed + job->trials_stopped;
    if (ended > reader->trials_told && ended < job->trial_count)
        say(reader, job->message);
    reader->trials_told = ended;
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

static bool has_log(const LogReader *reader)
{
    if (is_past(reader))
        return true;
    for (size_t index = 0; index < reader->sources->len; index++) {
        if (task_has_log(&reader->call->job->tasks[source_at(reader, index)->rank]))
            return true;
    }
    return false;
}

/* Runs at first, and while following, after every change of the job. */
static void proceed(Call *call)
{
    LogReader *reader = call->state;
    bool more_may_come =
        reader->follow && !reader->deleted && !is_past(reader) && !job_state_is_final(call->job->state);
    if (more_may_come)
        jobs_watch(call->server->jobs, call->job->id, call->lifetime, note_change, reader);
    if (call->source) {
        if (!more_may_come)
            link_call_send(call->source, (Bytes){0});
    } else if (has_log(reader) && !reader->deleted) {
        begin_reading(reader, more_may_come);
    } else if (more_may_come && job_is_sweep(call->job)) {
        tell_of_trials(reader);
    } else if (more_may_come) {
        start_from_the_beginning(reader);
    } else {
        finish(reader);
    }
}

static void reader_clear(void *data)
{
    g_clear_pointer(&((LogReader *)data)->sources, g_array_unref);
}

/* The one to come may be asked for too. */
static bool choose_attempt(LogReader *reader, GError **error)
{
    const Job *job = reader->call->job;
    reader->attempt = MAX(job->attempt, 1);
    if (!call_number(reader->call, "attempt", &reader->attempt, error))
        return false;
    return (reader->attempt > 0 && reader->attempt <= job->past_attempts + 1) ||
           error_set(error, ERROR_NOT_FOUND,
                     "job %" PRId64 " has no attempt %" PRId64 "; its last is %" PRId64, job->id,
                     reader->attempt, MAX(job->attempt, 1));
}

void route_logs(Call *call)
{
    g_autoptr(GError) error = NULL;
    LogReader *reader = lifetime_alloc(call->lifetime, sizeof(LogReader));
    *reader = (LogReader){
        .call = call,
        .follow = call_flag(call, "follow"),
        .lines = ALL_LINES,
        .sources = log_sources_choose(call, &error),
        .is_bare = http_request_query(call->request, "stream", 0) != NULL,
    };
    lifetime_on_end(call->lifetime, reader_clear, reader);
    call->state = reader;
    if (!reader->sources || !choose_attempt(reader, &error) ||
        !call_number(call, "lines", &reader->lines, &error)) {
        call_fail(call, error);
        return;
    }
    call_begin_stream(call, reader->is_bare ? "application/octet-stream" : "application/vnd.stoker.log");
    proceed(call);
}
