/* stoker server upload: the process in which the server uploads one job's files (server/upload.h). It reads
 * them through the API, as `get` does. */
#include <inttypes.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"
#include "cli/chore.h"
#include "cli/jobs.h"
#include "cli/made_files.h"
#include "storage/objects.h"
#include "storage/writer.h"

/* Amazon's. It bounds the part that is in memory, whatever size a user's host reports. */
#define OBJECT_SIZE_LIMIT (INT64_C(5) << 40)

enum {
    REPORT_INTERVAL = 200 * 1000,
    /* After this many, the fault is hardly that of single files. */
    REFUSAL_LIMIT = 10,
};

typedef struct Uploader {
    Call *call;
    json_t *job;
    Bucket *bucket;
    int64_t files;
    int64_t size; /* of the files that are whole */
    int64_t total_size;
    int64_t links;
    int64_t next_report;

    /* The file being sent */
    const json_t *entry;
    const char *key;
    Hash stamp;
    ObjectWriter *writer;
    int64_t received;
    GError *refusal; /* the store's */
} Uploader;

static const Option options[] = {
    {.names = "--again", .help = "An earlier upload may have left files and parts"},
    {0},
};

static json_t *describe_progress(const Uploader *uploader)
{
    return json_pack("{sI sI sI}", "files", (json_int_t)uploader->files, "size",
                     (json_int_t)uploader->size + uploader->received, "total_size",
                     (json_int_t)uploader->total_size);
}

static void report_progress(Uploader *uploader)
{
    int64_t now = g_get_monotonic_time();
    if (now < uploader->next_report)
        return;
    uploader->next_report = now + REPORT_INTERVAL;
    g_autoptr(json_t) progress = describe_progress(uploader);
    print_json_line(progress);
    (void)output_flush(NULL);
}

/* The store's error is kept from the client, which would take it for the server's and repeat the request. */
static bool pass_piece(void *data, Bytes piece, GError **error)
{
    Uploader *uploader = data;
    uploader->received += (int64_t)piece.size;
    report_progress(uploader);
    return object_writer_add(uploader->writer, piece, &uploader->refusal) ||
           error_set(error, ERROR_FAILED, "the store failed");
}

static bool exchange_file(Client *client, void *data, GError **error)
{
    Uploader *uploader = data;
    g_autoptr(ObjectWriter) writer = object_writer_new(
        uploader->bucket, uploader->key, json_get_number(uploader->entry, "size"), uploader->stamp.text);
    uploader->writer = writer;
    uploader->received = 0;
    g_autofree char *target = made_file_target(uploader->job, uploader->entry);
    if (!client_get_stream(client, target, pass_piece, uploader, error))
        return false;
    (void)object_writer_finish(writer, &uploader->refusal);
    return true;
}

/* The entry has the file's size, time and inode. */
static Hash stamp_of(const Uploader *uploader)
{
    g_autoptr(json_t) identity =
        json_pack("[O* O]", json_object_get(uploader->job, "output"), uploader->entry);
    g_autofree char *text = json_to_text(identity);
    return hash_of(bytes_of_text(text));
}

static bool transfer_file(Uploader *uploader, GError **error)
{
    int64_t size = json_get_number(uploader->entry, "size");
    if (size > OBJECT_SIZE_LIMIT)
        return error_set(error, ERROR_FAILED, "it is larger than the limit of 5 TiB; split it");
    if (size > OBJECT_PART_SIZE && arguments_have(&uploader->call->arguments, "--again")) {
        object_remove_parts(uploader->bucket, uploader->key);
        uploader->received = size;
        if (object_has_stamp(uploader->bucket, uploader->key, uploader->stamp.text))
            return true;
    }
    bool read = client_exchange(uploader->call->client, exchange_file, uploader, error);
    if (!uploader->refusal)
        return read;
    g_clear_error(error);
    g_propagate_error(error, g_steal_pointer(&uploader->refusal));
    return false;
}

static bool send_file(Uploader *uploader, const json_t *entry, GError **error)
{
    g_autofree char *path = json_get_bytes(entry, "saved_as");
    g_autofree char *key = address_key_below(&uploader->bucket->address, path);
    uploader->entry = entry;
    uploader->key = key;
    uploader->stamp = stamp_of(uploader);
    bool fits = strlen(key) <= OBJECT_KEY_LIMIT && g_utf8_validate(key, -1, NULL);
    bool sent =
        fits ? transfer_file(uploader, error)
             : error_set(error, ERROR_FAILED, "a store takes only UTF-8 names of up to %d bytes; rename it",
                         OBJECT_KEY_LIMIT);
    uploader->files += sent;
    uploader->size += sent ? uploader->received : 0;
    uploader->received = 0;
    g_autofree char *shown = sent ? NULL : text_excerpt(path);
    if (!sent)
        g_prefix_error(error, "%s: ", shown);
    return sent;
}

static bool may_pass(const GError *error)
{
    return error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_CLOUD_UNREACHABLE) ||
           error_is(error, ERROR_BUSY);
}

/* One file that is refused keeps no other from the store. */
static bool send_files(Uploader *uploader, const json_t *entries, GError **error)
{
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach(entries, index, entry) {
        bool is_link = made_file_has(entry, "type", "link");
        uploader->links += is_link;
        uploader->total_size += is_link ? 0 : json_get_number(entry, "size");
    }
    int refusals = 0;
    json_array_foreach(entries, index, entry) {
        g_autoptr(GError) failure = NULL;
        if (made_file_has(entry, "type", "link") || send_file(uploader, entry, &failure))
            continue;
        bool concerns_all = may_pass(failure) || error_is(failure, ERROR_INVALID);
        if (concerns_all || refusals == 0) {
            g_clear_error(error);
            g_propagate_error(error, g_steal_pointer(&failure));
        }
        if (++refusals == REFUSAL_LIMIT || concerns_all)
            break;
    }
    return refusals == 0;
}

static bool upload_job(Uploader *uploader, GError **error)
{
    Call *call = uploader->call;
    g_autoptr(json_t) server = client_call(call->client, "GET", "/server", NULL, error);
    uploader->job = server ? job_fetch(call->client, arguments_word(&call->arguments, 0), error) : NULL;
    if (!uploader->job)
        return false;
    g_autofree char *address = json_get_bytes(json_object_get(uploader->job, "upload"), "address");
    uploader->bucket = bucket_open(address, json_object_get(server, "storage"), error);
    /* Some stores would make a missing bucket for whoever may. */
    if (!uploader->bucket || !objects_check_access(uploader->bucket, error))
        return false;
    g_autoptr(json_t) entries = made_files_list(call, uploader->job, error);
    if (!entries)
        return false;
    /* What a file is called depends on what the other hosts have. */
    if (call->exit_status != EXIT_SUCCESS)
        return error_set(error, ERROR_CLOUD_UNREACHABLE,
                         "one of the job's hosts does not list its files; `stoker get` says why");
    return send_files(uploader, entries, error);
}

static bool run_uploader(Call *call, GError **error G_GNUC_UNUSED)
{
    chore_attach(call);
    Uploader uploader = {.call = call};
    g_autoptr(GError) failure = NULL;
    bool done = upload_job(&uploader, &failure);
    g_autoptr(json_t) report = describe_progress(&uploader);
    json_object_set_new(report, "result",
                        json_string(done                ? "done"
                                    : may_pass(failure) ? "delayed"
                                                        : "failed"));
    g_autofree char *links = count_describe(uploader.links, "symbolic link");
    if (!done)
        json_object_set_new(report, "message", json_from_bytes(failure->message));
    else if (uploader.links > 0)
        json_object_set_new(report, "message", json_sprintf("%s left out", links));
    print_json_line(report);
    bucket_free(uploader.bucket);
    json_decref(uploader.job);
    return true;
}

const Command server_upload_command = {
    .name = "server upload",
    .usage = "JOB [FLAGS]",
    .summary = "Upload a job's files, for the server",
    .hidden = true,
    .examples = "server upload 7",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 1,
    .venue = VENUE_HERE,
    .run = run_uploader,
};
