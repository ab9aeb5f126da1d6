#include "server/curves_feed.h"

#include "loop/workers.h"
#include "server/log_copy.h"
#include "wire/task.h"

enum {
    BATCH_LIMIT = 512 * 1024, /* a few milliseconds of parsing, so that other work gets its turn */
    STREAMS_PER_REQUEST = 1024,
};

/* Its chunks are a message, tagged so. */
enum {
    BATCH_STREAM = 1,
    BATCH_CONTENT = 2,
    BATCH_ATTEMPT_END = 3,
};

typedef struct Batch {
    Curves *curves;
    Buffer chunks;
} Batch;

struct CurvesFeed {
    Server *server;
    Curves *curves;
    GArray *streams;  /* of Origin */
    int64_t *offsets; /* into each stream of `attempt` */
    int64_t attempt;  /* those before it have been read to their ends */
    Job *job;
    Job *newer_job;

    /* Of a run. */
    Lifetime *lifetime;
    FeedHandlers handlers;
    void *data;
    LinkCall *call;
    size_t first_stream; /* of that call */
    Buffer chunks;
    bool is_fetched;
    bool is_parsing;
    bool is_paused;
    GError *failure;
};

static void fetch(void *data);

static void add_stream(GArray *streams, int64_t rank, int64_t process, Source source)
{
    g_array_append_vals(streams, &(Origin){rank, process, source}, 1);
}

static GArray *list_streams(const Job *job)
{
    GArray *streams = g_array_new(false, false, sizeof(Origin));
    /* These come first, so that they do not wait for a long log. */
    JOB_FOREACH_TASK(task, job)
        add_stream(streams, task->rank, 0, SOURCE_USAGE);
    JOB_FOREACH_TASK(task, job) {
        add_stream(streams, task->rank, 0, SOURCE_METRICS);
        add_stream(streams, task->rank, 0, SOURCE_TENSORBOARD);
        for (int64_t process = 0; process < MAX(task->role->processes, 1); process++) {
            add_stream(streams, task->rank, process, SOURCE_STDOUT);
            add_stream(streams, task->rank, process, SOURCE_STDERR);
        }
    }
    return streams;
}

static Job *copy_job(const Job *job)
{
    g_autoptr(json_t) stored = job_to_json(job, NULL);
    return job_from_json(stored);
}

CurvesFeed *curves_feed_new(Server *server, const Job *job)
{
    GArray *streams = list_streams(job);
    CurvesFeed *feed = g_new(CurvesFeed, 1);
    *feed = (CurvesFeed){
        .server = server,
        .curves = curves_new((const Origin *)streams->data, streams->len),
        .streams = streams,
        .offsets = g_new0(int64_t, streams->len),
        .attempt = 1,
        .job = copy_job(job),
    };
    return feed;
}

void curves_feed_free(CurvesFeed *feed)
{
    if (!feed)
        return;
    curves_unref(feed->curves);
    g_array_unref(feed->streams);
    g_free(feed->offsets);
    job_free(feed->job);
    job_free(feed->newer_job);
    buffer_clear(&feed->chunks);
    g_clear_error(&feed->failure);
    g_free(feed);
}

Curves *curves_feed_curves(const CurvesFeed *feed)
{
    return feed->curves;
}

void curves_feed_update(CurvesFeed *feed, const Job *job)
{
    if (job->event_count <= (feed->newer_job ? feed->newer_job : feed->job)->event_count)
        return;
    job_free(feed->newer_job);
    feed->newer_job = copy_job(job);
}

static bool parse_batch(void *task, GError **error G_GNUC_UNUSED)
{
    const Batch *batch = task;
    Bytes rest = buffer_bytes(&batch->chunks);
    size_t stream = 0;
    unsigned tag = 0;
    for (Bytes value = {0}; message_next(&rest, &tag, &value);) {
        if (tag == BATCH_STREAM)
            stream = (size_t)number_of_field(value);
        else if (tag == BATCH_CONTENT)
            curves_feed(batch->curves, stream, value);
        else
            curves_end_attempt(batch->curves);
    }
    return true;
}

static void batch_free(void *task)
{
    Batch *batch = task;
    curves_unref(batch->curves);
    buffer_clear(&batch->chunks);
    g_free(batch);
}

static void finish_batch(void *data, const GError *error);

/* After any change: starts a batch, or ends the run. */
static void proceed(CurvesFeed *feed)
{
    bool is_free = !feed->is_parsing && !feed->is_paused;
    if (is_free && feed->chunks.size > 0) {
        Batch *batch = g_new(Batch, 1);
        *batch = (Batch){curves_ref(feed->curves), feed->chunks};
        feed->chunks = (Buffer){0};
        feed->is_parsing = true;
        workers_run(feed->lifetime, parse_batch, batch, batch_free, finish_batch, feed);
    } else if (is_free && feed->is_fetched) {
        g_autoptr(GError) failure = g_steal_pointer(&feed->failure);
        feed->handlers.done(feed->data, failure);
        return;
    }
    if (feed->call)
        link_call_hold(feed->call, feed->chunks.size >= BATCH_LIMIT);
}

static void finish_batch(void *data, const GError *error G_GNUC_UNUSED)
{
    CurvesFeed *feed = data;
    feed->is_parsing = false;
    feed->handlers.parsed(feed->data);
    proceed(feed);
}

static void take_chunk(void *data, Bytes chunk)
{
    CurvesFeed *feed = data;
    uint64_t stream = feed->first_stream + (uint64_t)message_number(chunk, CHUNK_STREAM);
    Bytes content = message_bytes(chunk, CHUNK_CONTENT);
    if (stream >= feed->streams->len)
        return;
    feed->offsets[stream] += (int64_t)content.size;
    message_add_number(&feed->chunks, BATCH_STREAM, (int64_t)stream);
    message_add_bytes(&feed->chunks, BATCH_CONTENT, content);
    proceed(feed);
}

static void finish_attempt(CurvesFeed *feed)
{
    feed->first_stream = 0;
    feed->is_fetched = feed->attempt == feed->job->attempt && !job_state_is_final(feed->job->state);
    if (feed->is_fetched)
        return;
    message_add_number(&feed->chunks, BATCH_ATTEMPT_END, feed->attempt++);
    memset(feed->offsets, 0, feed->streams->len * sizeof *feed->offsets);
}

static void finish_request(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    CurvesFeed *feed = data;
    feed->call = NULL;
    feed->first_stream += STREAMS_PER_REQUEST;
    if (error) {
        feed->failure = g_error_copy(error);
        feed->is_fetched = true;
    } else if (feed->first_stream >= feed->streams->len) {
        finish_attempt(feed);
    }
    fetch(feed);
}

static char *stream_path(const CurvesFeed *feed, const Origin *origin)
{
    static const char *const files[] = {
        [SOURCE_METRICS] = LOG_METRICS, [SOURCE_TENSORBOARD] = LOG_EVENTS, [SOURCE_STDOUT] = LOG_STDOUT,
        [SOURCE_STDERR] = LOG_STDERR,   [SOURCE_USAGE] = LOG_USAGE,
    };
    const Task *task = &feed->job->tasks[origin->rank];
    bool is_of_process = origin->source == SOURCE_STDOUT || origin->source == SOURCE_STDERR;
    g_autofree char *prefix = is_of_process ? role_log_prefix(task->role, origin->process) : g_strdup("");
    g_autofree char *folder = log_folder(feed->job, feed->attempt, task);
    return g_strconcat(strrchr(folder, '/') + 1, "/", prefix, files[origin->source], NULL);
}

/* The logs of all of a job's tasks, or their copies, are in neighbouring folders on this machine. */
static Buffer make_request(const CurvesFeed *feed)
{
    g_autofree char *first_folder = log_folder(feed->job, feed->attempt, feed->job->tasks);
    g_autofree char *parent = g_path_get_dirname(first_folder);
    Buffer request = link_request(LINK_LOGS, parent);
    size_t end = MIN(feed->first_stream + STREAMS_PER_REQUEST, feed->streams->len);
    for (size_t index = feed->first_stream; index < end; index++) {
        g_autofree char *path = stream_path(feed, &g_array_index(feed->streams, Origin, index));
        size_t begun = message_begin(&request, REQUEST_STREAM);
        message_add_text(&request, STREAM_NAME, path);
        message_add_number(&request, STREAM_OFFSET, feed->offsets[index]);
        message_end(&request, begun);
    }
    return request;
}

static void fetch(void *data)
{
    CurvesFeed *feed = data;
    feed->is_fetched |= feed->attempt > feed->job->attempt;
    if (!feed->is_fetched) {
        Buffer request = make_request(feed);
        feed->call = link_call(server_own_site(feed->server)->link, feed->lifetime, &request,
                               &(LinkHandlers){.data = take_chunk, .end = finish_request}, feed);
    }
    proceed(feed);
}

void curves_feed_run(CurvesFeed *feed, Lifetime *lifetime, const FeedHandlers *handlers, void *data)
{
    if (feed->newer_job) {
        job_free(feed->job);
        feed->job = g_steal_pointer(&feed->newer_job);
    }
    feed->lifetime = lifetime;
    feed->handlers = *handlers;
    feed->data = data;
    feed->first_stream = 0;
    feed->is_fetched = false;
    lifetime_after(lifetime, 0, fetch, feed);
}

void curves_feed_pause(CurvesFeed *feed)
{
    feed->is_paused = true;
}

void curves_feed_resume(CurvesFeed *feed)
{
    feed->is_paused = false;
    proceed(feed);
}
