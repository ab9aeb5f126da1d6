/* A stream names jobs and no more: its client asks anew for those that it shows. So it costs the same however
 * many there are, and needs no way to resume. */
#include "server/changes.h"

#include "server/routes.h"

enum {
    PAUSE_MILLISECONDS = 250, /* after a message */
    HEARTBEAT_MILLISECONDS = 15 * 1000,
    ID_LIMIT = 1000, /* of a message */
};

typedef struct Stream {
    Call *call;
    GHashTable *changed; /* ids */
    bool has_more;
    bool is_due; /* it will look at those without being told */
} Stream;

static GQueue streams;

/* False if that has ended the call. */
static bool send_message(Stream *stream)
{
    json_t *ids = json_array();
    GHashTableIter each;
    g_hash_table_iter_init(&each, stream->changed);
    for (void *id = NULL; g_hash_table_iter_next(&each, &id, NULL); g_hash_table_iter_remove(&each))
        json_array_append_new(ids, json_integer((json_int_t)GPOINTER_TO_SIZE(id)));
    g_autoptr(json_t) message =
        json_pack("{so so*}", "jobs", ids, "more", stream->has_more ? json_true() : NULL);
    stream->has_more = false;
    g_autofree char *data = json_to_text(message);
    g_autofree char *text = g_strconcat("data: ", data, "\n\n", NULL);
    if (call_write(stream->call, text))
        return true;
    http_abort(stream->call->request);
    return false;
}

static void send_changes(void *data)
{
    Stream *stream = data;
    stream->is_due = g_hash_table_size(stream->changed) > 0;
    if (stream->is_due && send_message(stream))
        lifetime_after(stream->call->lifetime, PAUSE_MILLISECONDS, send_changes, stream);
}

static void beat(void *data)
{
    Stream *stream = data;
    if (send_message(stream))
        lifetime_after(stream->call->lifetime, HEARTBEAT_MILLISECONDS, beat, stream);
}

static void add_id(Stream *stream, int64_t id)
{
    if (g_hash_table_size(stream->changed) < ID_LIMIT)
        g_hash_table_add(stream->changed, GSIZE_TO_POINTER(id));
    else
        stream->has_more = true;
}

void changes_note(const Job *job)
{
    for (const GList *item = streams.head; item; item = item->next) {
        Stream *stream = item->data;
        if (stream->call->owner != job->owner)
            continue;
        add_id(stream, job->id);
        if (job->sweep)
            add_id(stream, job->sweep);
        if (!stream->is_due)
            lifetime_after(stream->call->lifetime, 0, send_changes, stream);
        stream->is_due = true;
    }
}

static void stream_clear(void *data)
{
    Stream *stream = data;
    g_queue_remove(&streams, stream);
    g_hash_table_unref(stream->changed);
}

void route_changes(Call *call)
{
    Stream *stream = lifetime_alloc(call->lifetime, sizeof(Stream));
    *stream = (Stream){.call = call, .changed = g_hash_table_new(NULL, NULL)};
    g_queue_push_tail(&streams, stream);
    lifetime_on_end(call->lifetime, stream_clear, stream);
    call_begin_stream(call, "text/event-stream");
    beat(stream);
}
