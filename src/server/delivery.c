#include "server/delivery.h"

#include "loop/workers.h"
#include "store/blobs.h"
#include "store/outflow.h"
#include "wire/bundle.h"

/* Counted, because a worker may still be using it when the lifetime ends. */
typedef struct Delivery {
    Link *link;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;
    char *source;
    char *target;
    char *package;

    LinkCall *call; /* NULL between requests */
    GPtrArray *names;
    guint names_sent;
    Buffer missing;
    Outflow *outflow;
    Buffer piece;
    bool reading;
} Delivery;

static void delivery_clear(void *data)
{
    Delivery *delivery = data;
    g_free(delivery->source);
    g_free(delivery->target);
    g_free(delivery->package);
    g_clear_pointer(&delivery->names, g_ptr_array_unref);
    g_clear_pointer(&delivery->outflow, outflow_free);
    buffer_clear(&delivery->missing);
    buffer_clear(&delivery->piece);
}

static void delivery_unref(void *delivery)
{
    g_rc_box_release_full(delivery, delivery_clear);
}

static Delivery *delivery_new(Site *site, const Job *job, const Task *task, Lifetime *lifetime,
                              DoneCallback done, void *data)
{
    Delivery *delivery = g_rc_box_new(Delivery);
    *delivery = (Delivery){
        .link = site->link,
        .lifetime = lifetime,
        .done = done,
        .data = data,
        .source = server_blob_folder(job->owner),
        .target = task_blob_folder(site->cloud, job, task),
        .package = g_strdup(job->package),
    };
    lifetime_on_end(lifetime, delivery_unref, delivery);
    return delivery;
}

/* A failure to read can be followed by the end of the request; the caller hears only the first. */
static void finish(Delivery *delivery, const GError *error)
{
    DoneCallback done = delivery->done;
    delivery->done = NULL;
    if (done)
        done(delivery->data, error);
}

static bool read_piece(void *task, GError **error)
{
    Delivery *delivery = task;
    buffer_discard(&delivery->piece, delivery->piece.size);
    return outflow_read(delivery->outflow, LINK_CHUNK - BUNDLE_HEADER_SIZE, &delivery->piece, error);
}

static void send_blobs(void *data);

static void send_piece(void *data, const GError *error)
{
    Delivery *delivery = data;
    if (error) {
        finish(delivery, error);
    } else if (delivery->call) {
        link_call_send(delivery->call, buffer_bytes(&delivery->piece));
        delivery->reading = delivery->piece.size == 0;
        send_blobs(delivery);
    }
}

static void send_blobs(void *data)
{
    Delivery *delivery = data;
    if (delivery->reading || !link_call_has_credit(delivery->call))
        return;
    delivery->reading = true;
    workers_run(delivery->lifetime, read_piece, g_rc_box_acquire(delivery), delivery_unref, send_piece,
                delivery);
}

static void finish_storing(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Delivery *delivery = data;
    delivery->call = NULL;
    finish(delivery, error);
}

static void store_missing(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Delivery *delivery = data;
    delivery->call = NULL;
    if (error || delivery->missing.size == 0) {
        finish(delivery, error);
        return;
    }
    char **names = g_strsplit(g_strchomp((char *)delivery->missing.data), "\n", -1);
    delivery->outflow = outflow_new(delivery->source, names);
    Buffer request = link_request(LINK_STORE_BLOBS, delivery->target);
    LinkHandlers handlers = {.writable = send_blobs, .end = finish_storing};
    delivery->call = link_call(delivery->link, delivery->lifetime, &request, &handlers, delivery);
    send_blobs(delivery);
}

static void note_missing(void *data, Bytes names)
{
    Delivery *delivery = data;
    if (delivery->missing.size < (size_t)delivery->names->len * BLOB_NAME_SIZE)
        buffer_append(&delivery->missing, names.data, names.size);
}

static void send_names(void *data)
{
    Delivery *delivery = data;
    const GPtrArray *names = delivery->names;
    while (delivery->names_sent < names->len && link_call_has_credit(delivery->call)) {
        g_autoptr(GString) lines = g_string_new(NULL);
        while (delivery->names_sent < names->len && lines->len < LINK_CHUNK - BLOB_NAME_SIZE)
            g_string_append_printf(lines, "%s\n", (const char *)names->pdata[delivery->names_sent++]);
        link_call_send(delivery->call, bytes_of_text(lines->str));
        if (delivery->names_sent == names->len)
            link_call_send(delivery->call, (Bytes){0});
    }
}

static void ask_what_is_missing(void *data, const GError *error)
{
    Delivery *delivery = data;
    if (error) {
        finish(delivery, error);
        return;
    }
    Buffer request = link_request(LINK_MISSING_BLOBS, delivery->target);
    LinkHandlers handlers = {.data = note_missing, .writable = send_names, .end = store_missing};
    delivery->call = link_call(delivery->link, delivery->lifetime, &request, &handlers, delivery);
    send_names(delivery);
}

static bool list_names(void *task, GError **error)
{
    Delivery *delivery = task;
    delivery->names = blobs_of_package(delivery->source, delivery->package, error);
    return delivery->names != NULL;
}

void deliver_package(Site *site, const Job *job, const Task *task, Lifetime *lifetime, DoneCallback done,
                     void *data)
{
    Delivery *delivery = delivery_new(site, job, task, lifetime, done, data);
    workers_run(lifetime, list_names, g_rc_box_acquire(delivery), delivery_unref, ask_what_is_missing,
                delivery);
}

void deliver_manifest(Site *site, const Job *job, const Task *task, Lifetime *lifetime, DoneCallback done,
                      void *data)
{
    Delivery *delivery = delivery_new(site, job, task, lifetime, done, data);
    delivery->names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(delivery->names, g_strconcat(job->package, MANIFEST_SUFFIX, NULL));
    ask_what_is_missing(delivery, NULL);
}

Buffer made_files_request(LinkOperation operation, const Site *site, const Job *job, const Task *task)
{
    g_autofree char *copy = task_path(task, job_copy_folder(job));
    g_autofree char *blobs = task_blob_folder(site->cloud, job, task);
    g_autofree char *manifest = g_strconcat(blobs, "/", job->package, MANIFEST_SUFFIX, NULL);
    Buffer request = link_request(operation, copy);
    message_add_text(&request, REQUEST_MANIFEST, manifest);
    message_add_text(&request, REQUEST_SKIP, "__pycache__");
    return request;
}
