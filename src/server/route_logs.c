/* A job's log, relayed from its tasks' folders at the pace of the client, and closed by the job's summary. */
#include <inttypes.h>

#include "job/diagnosis.h"
#include "server/log_text.h"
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
    bool is_bare;  /* one source's bytes alone */
    LogText *text; /* for a download, in place of chunks */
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
    if (!reader->is_bare && !reader->text) {
        g_autofree char *header = g_strdup_printf(LOG_CHUNK_HEADER, stream, offset, content.size);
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
    if (reader->text)
        log_text_add(reader->text, place, message_bytes(chunk, CHUNK_CONTENT));
    else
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
    if (reader->text)
        log_text_finish(reader->text);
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
    const Site *site = log_site(call);
    if (!site)
        return;
    Buffer request = log_request(LINK_LOGS, call->job, reader->sources, reader->attempt);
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
    } else if (log_has_begun(call->job, reader->sources, reader->attempt) && !reader->deleted) {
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

static bool choose_form(LogReader *reader, GError **error)
{
    Call *call = reader->call;
    if (call_flag(call, "download"))
        reader->text = log_text_new(call, reader->sources);
    return !reader->is_bare || reader->text || reader->sources->len == 1 ||
           error_set(error, ERROR_INVALID, "job %" PRId64 " has %u such streams; choose a task and a process",
                     call->job->id, reader->sources->len);
}

static void begin_answer(const LogReader *reader)
{
    g_autofree char *name = g_strdup_printf("job-%" PRId64 ".log", reader->call->job->id);
    if (reader->text)
        call_begin_download(reader->call, "text/plain; charset=utf-8", name);
    else
        call_begin_stream(reader->call, reader->is_bare ? "application/octet-stream" : LOG_CHUNKS_TYPE);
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
    if (!reader->sources || !choose_form(reader, &error) ||
        !log_choose_attempt(call, &reader->attempt, &error) ||
        !call_number(call, "lines", &reader->lines, &error)) {
        call_fail(call, error);
        return;
    }
    begin_answer(reader);
    proceed(call);
}
