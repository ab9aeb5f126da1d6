#include "server/retrieval.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "loop/workers.h"
#include "package/destination.h"
#include "server/delivery.h"
#include "wire/descriptor.h"
#include "wire/manifest.h"
#include "wire/record.h"
#include "wire/task.h"

#define SIZE_LIMIT ((int64_t)100 << 30)

enum {
    LISTING_SIZE_LIMIT = 32 * 1024 * 1024,
};

typedef enum Area {
    AREA_OUTPUT,
    AREA_COPY,
    AREA_RECORDS,
    AREA_COUNT,
} Area;

/* Counted, because a worker may still be using it when the lifetime ends. */
typedef struct Retrieval {
    const Placement *placement;
    json_t *ending;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;

    Area area;
    Buffer listing;
    Bytes unfetched; /* the rest of it */
    int64_t size;
    int64_t losses;

    Lifetime *reading; /* of the present file */
    LinkCall *call;    /* NULL once it has ended */
    Buffer gathered;
    bool working;
    GError *failure;

    /* The worker's, while it works. */
    char *folder;
    ManifestEntry entry;
    Destination *destination;
    int file;
    Buffer batch;
    bool is_last_batch;
} Retrieval;

/* On a worker */

static bool open_destination(Retrieval *retrieval, GError **error)
{
    if (!folder_make(retrieval->folder, error))
        return false;
    retrieval->destination = destination_new(retrieval->folder, retrieval->entry.path, error);
    if (!retrieval->destination)
        return false;
    if (retrieval->entry.kind == ENTRY_LINK)
        return destination_make_link(retrieval->destination, retrieval->entry.content, error);
    retrieval->file = destination_begin_file(retrieval->destination, error);
    return retrieval->file >= 0;
}

static bool write_batch(void *task, GError **error)
{
    Retrieval *retrieval = task;
    const ManifestEntry *entry = &retrieval->entry;
    if (!retrieval->destination && !open_destination(retrieval, error))
        return false;
    if (entry->kind == ENTRY_LINK)
        return true;
    if (!write_all(retrieval->file, buffer_bytes(&retrieval->batch)) ||
        (retrieval->is_last_batch && fdatasync(retrieval->file) < 0))
        return error_set_errno(error, errno, "write %s", retrieval->destination->path);
    if (!retrieval->is_last_batch)
        return true;
    g_autofree char *parent = g_path_get_dirname(retrieval->destination->path);
    return destination_finish_file(retrieval->destination, retrieval->file, entry->mode | 0400,
                                   entry->modified, error) &&
           folder_sync(parent, error);
}

/* On the loop */

static void close_file(Retrieval *retrieval)
{
    descriptor_close(&retrieval->file);
    retrieval->file = -1;
    g_clear_pointer(&retrieval->destination, destination_free);
    g_clear_error(&retrieval->failure);
    buffer_clear(&retrieval->gathered);
    buffer_clear(&retrieval->batch);
    retrieval->is_last_batch = false;
}

static void retrieval_clear(void *data)
{
    Retrieval *retrieval = data;
    close_file(retrieval);
    buffer_clear(&retrieval->listing);
    g_free(retrieval->folder);
}

static void retrieval_unref(void *retrieval)
{
    g_rc_box_release_full(retrieval, retrieval_clear);
}

static void stop_reading(void *data)
{
    Retrieval *retrieval = data;
    g_clear_pointer(&retrieval->reading, lifetime_end);
    retrieval->call = NULL;
}

static void note_loss(Retrieval *retrieval, const char *why)
{
    g_autofree char *shown = text_shorten(why, 300);
    g_autofree char *text = g_strconcat("not all of its files could be fetched: ", shown, NULL);
    if (retrieval->losses++ == 0)
        json_object_set_new(retrieval->ending, "loss", json_string(text));
}

/* Returns false if the whole has been given up, to be tried again. */
static bool bear(Retrieval *retrieval, const GError *error)
{
    if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_DISK_FULL)) {
        g_autoptr(GError) failure = g_error_copy(error);
        retrieval->done(retrieval->data, failure);
        return false;
    }
    if (error)
        note_loss(retrieval, error->message);
    return true;
}

static void fetch_next(Retrieval *retrieval);
static void proceed(Retrieval *retrieval);

static void fail_file(Retrieval *retrieval, const GError *error)
{
    if (error && !retrieval->failure)
        retrieval->failure = g_error_copy(error);
}

static void finish_batch(void *data, const GError *error)
{
    Retrieval *retrieval = data;
    retrieval->working = false;
    buffer_clear(&retrieval->batch);
    fail_file(retrieval, error);
    proceed(retrieval);
}

static void proceed(Retrieval *retrieval)
{
    if (!retrieval->working && (retrieval->failure || retrieval->is_last_batch)) {
        stop_reading(retrieval);
        if (bear(retrieval, retrieval->failure))
            fetch_next(retrieval);
        return;
    }
    if (!retrieval->working && (retrieval->gathered.size > 0 || !retrieval->call)) {
        retrieval->batch = retrieval->gathered;
        retrieval->gathered = (Buffer){0};
        retrieval->is_last_batch = !retrieval->call;
        retrieval->working = true;
        workers_run(retrieval->lifetime, write_batch, g_rc_box_acquire(retrieval), retrieval_unref,
                    finish_batch, retrieval);
    }
    if (retrieval->call)
        link_call_hold(retrieval->call, retrieval->gathered.size >= LINK_WINDOW);
}

static void gather(void *data, Bytes bytes)
{
    Retrieval *retrieval = data;
    retrieval->size += (int64_t)bytes.size;
    if (retrieval->size > SIZE_LIMIT && !retrieval->failure)
        error_set(&retrieval->failure, ERROR_TOO_LARGE, "they are past the limit of %" PRId64 " GiB",
                  SIZE_LIMIT >> 30);
    buffer_append(&retrieval->gathered, bytes.data, bytes.size);
    proceed(retrieval);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Retrieval *retrieval = data;
    retrieval->call = NULL;
    fail_file(retrieval, error);
    proceed(retrieval);
}

static void fetch(Retrieval *retrieval, ManifestEntry entry)
{
    retrieval->entry = entry;
    if (entry.kind == ENTRY_LINK) {
        proceed(retrieval);
        return;
    }
    Buffer request = link_request(LINK_READ, retrieval->folder);
    message_add_text(&request, REQUEST_NAME, entry.path);
    retrieval->reading = lifetime_new();
    retrieval->call = link_call(retrieval->placement->site->link, retrieval->reading, &request,
                                &(LinkHandlers){.data = gather, .end = finish_reading}, retrieval);
}

static void take_entries(void *data, Bytes bytes)
{
    Retrieval *retrieval = data;
    if (retrieval->listing.size < LISTING_SIZE_LIMIT)
        buffer_append(&retrieval->listing, bytes.data, bytes.size);
    else
        note_loss(retrieval, "their list is past the limit of 32 MiB");
}

static void finish_listing(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Retrieval *retrieval = data;
    retrieval->unfetched = buffer_bytes(&retrieval->listing);
    if (bear(retrieval, error))
        fetch_next(retrieval);
}

/* The runner may be gone before the answer is. */
static void finish(void *data, const GError *error G_GNUC_UNUSED)
{
    const Retrieval *retrieval = data;
    retrieval->done(retrieval->data, NULL);
}

static void begin_area(Retrieval *retrieval, Area area)
{
    const Placement *placement = retrieval->placement;
    const Job *job = placement->job;
    retrieval->area = area == AREA_COPY && !job->package ? AREA_RECORDS : area;
    buffer_clear(&retrieval->listing);
    retrieval->unfetched = (Bytes){0};
    g_clear_pointer(&retrieval->folder, g_free);
    if (retrieval->area == AREA_COUNT) {
        g_autofree char *records = g_build_filename(placement->task_folder, TASK_RECORDS_FILE, NULL);
        Buffer request = link_request(LINK_REMOVE, records);
        link_do(placement->site->link, retrieval->lifetime, &request, finish, retrieval);
    } else if (retrieval->area == AREA_RECORDS) {
        retrieval->folder = g_strdup(placement->task_folder);
        retrieval->size = 0;
        fetch(retrieval,
              (ManifestEntry){ENTRY_FILE, 0600, TASK_RECORDS_FILE, .modified = g_get_real_time() * 1000});
    } else {
        retrieval->folder =
            task_path(placement->task, area == AREA_COPY ? job_copy_folder(job) : job_output_folder(job));
        Buffer request = area == AREA_COPY
                             ? made_files_request(LINK_LIST, placement->site, job, placement->task)
                             : link_request(LINK_LIST, retrieval->folder);
        link_call(placement->site->link, retrieval->lifetime, &request,
                  &(LinkHandlers){.data = take_entries, .end = finish_listing}, retrieval);
    }
}

static void fetch_next(Retrieval *retrieval)
{
    close_file(retrieval);
    Bytes record = {0};
    if (retrieval->size <= SIZE_LIMIT && record_take(&retrieval->unfetched, &record))
        fetch(retrieval, entry_decode(record));
    else
        begin_area(retrieval, retrieval->area + 1);
}

void retrieval_begin(const Placement *placement, json_t *ending, Lifetime *lifetime, DoneCallback done,
                     void *data)
{
    Retrieval *retrieval = g_rc_box_new(Retrieval);
    *retrieval = (Retrieval){placement, ending, lifetime, done, data, .file = -1};
    lifetime_on_end(lifetime, retrieval_unref, retrieval);
    lifetime_on_end(lifetime, stop_reading, retrieval);
    begin_area(retrieval, AREA_OUTPUT);
}
