/* stoker get */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"
#include "cli/jobs.h"
#include "cli/made_files.h"
#include "cli/progress.h"
#include "package/destination.h"
#include "wire/descriptor.h"

typedef struct Download {
    const json_t *job;
    const char *folder;
    int64_t total_size;
    int64_t done_size;
    Progress progress;

    /* The file being fetched */
    const json_t *entry;
    Destination *destination;
    int file;
    int64_t received;
} Download;

static const Option options[] = {
    {.names = "-o, --output", .value = "FOLDER", .help = "Where the files go (default: job-ID)"},
    {.names = "--task", .value = "TASK", .help = "Only from the host of this rank, task (worker-1) or role"},
    {0},
};

static bool is_within(const char *path, const char *wanted)
{
    size_t length = strlen(wanted);
    return length == 0 ||
           (strncmp(path, wanted, length) == 0 && (path[length] == '\0' || path[length] == '/'));
}

/* The entries at or below `wanted`. Links come last, so that no file is ever written through one. */
static json_t *choose_entries(const json_t *entries, const char *wanted)
{
    json_t *chosen = json_array();
    g_autoptr(json_t) links = json_array();
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry) {
        g_autofree char *bytes = json_get_bytes(entry, "path");
        if (is_within(bytes, wanted))
            json_array_append(made_file_has(entry, "type", "link") ? links : chosen, entry);
    }
    json_array_extend(chosen, links);
    return chosen;
}

static bool receive_piece(void *data, Bytes piece, GError **error)
{
    Download *download = data;
    download->received += (int64_t)piece.size;
    progress_update(&download->progress, "Getting", download->done_size + download->received,
                    MAX(download->total_size, 1));
    return write_all(download->file, piece) ||
           error_set_errno(error, errno, "write %s", download->destination->path);
}

static bool exchange_file(Client *client, void *data, GError **error)
{
    Download *download = data;
    const json_t *entry = download->entry;
    g_autofree char *target = made_file_target(download->job, entry);
    AUTO_CLOSE file = destination_begin_file(download->destination, error);
    download->file = file;
    download->received = 0;
    return file >= 0 && client_get_stream(client, target, receive_piece, download, error) &&
           destination_finish_file(download->destination, file, (unsigned)json_get_number(entry, "mode"),
                                   json_get_number(entry, "modified"), error);
}

static bool fetch_entry(Client *client, Download *download, const json_t *entry, GError **error)
{
    g_autofree char *path = json_get_bytes(entry, "saved_as");
    g_autoptr(Destination) destination = destination_new(download->folder, path, error);
    if (!destination)
        return false;
    if (made_file_has(entry, "type", "link")) {
        g_autofree char *target = json_get_bytes(entry, "target");
        return destination_make_link(destination, target, error);
    }
    download->entry = entry;
    download->destination = destination;
    if (!client_exchange(client, exchange_file, download, error))
        return false;
    download->done_size += download->received;
    return true;
}

/* Returns the entries that arrived. A running job may remove a file at any time, so one failure ends nothing,
 * unless it is of a kind that the next file would meet too. */
static json_t *fetch_entries(Call *call, Download *download, const json_t *entries)
{
    json_t *fetched = json_array();
    size_t index;
    json_t *entry;
    json_array_foreach(entries, index, entry)
        download->total_size += json_get_number(entry, "size");
    json_array_foreach(entries, index, entry) {
        g_autoptr(GError) error = NULL;
        if (fetch_entry(call->client, download, entry, &error)) {
            json_array_append(fetched, entry);
            continue;
        }
        progress_clear(&download->progress);
        print_error("%s", error->message);
        call->exit_status = EXIT_FAILURE;
        if (error_is(error, ERROR_UNREACHABLE) || error_is(error, ERROR_CLOUD_UNREACHABLE) ||
            error_is(error, ERROR_DISK_FULL))
            break;
    }
    progress_clear(&download->progress);
    return fetched;
}

static void print_summary(const Call *call, const Download *download, json_t *fetched)
{
    g_autofree char *label = job_label(download->job);
    g_autofree char *count = count_describe((int64_t)json_array_size(fetched), "file");
    g_autofree char *size = size_describe(download->done_size);
    g_autoptr(json_t) result =
        json_pack("{so sO}", "folder", json_from_bytes(download->folder), "files", fetched);
    if (call->json)
        print_json(result);
    else if (json_array_size(fetched) > 0)
        print_result("saved %s (%s) in %s", count, size, download->folder);
    else if (call->exit_status == EXIT_SUCCESS)
        print_note("Job %s has made no files in $STOKER_OUTPUT or in a copy of a package.", label);
}

static bool get(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(arguments, 0), error);
    g_autoptr(json_t) entries = job ? made_files_list(call, job, error) : NULL;
    if (!entries)
        return false;
    const char *path = arguments_word(arguments, 1);
    g_autofree char *rooted = g_canonicalize_filename(path ? path : ".", "/");
    const char *wanted = g_path_skip_root(rooted);
    g_autoptr(json_t) chosen = choose_entries(entries, wanted);
    if (json_array_size(chosen) == 0 && *wanted)
        return error_set(error, ERROR_NOT_FOUND, "job %" PRId64 " has made no file %s%s", job_id(job), path,
                         call->exit_status == EXIT_SUCCESS ? "" : " on the hosts that answer");

    g_autofree char *default_folder = g_strdup_printf("job-%" PRId64, job_id(job));
    const char *folder = arguments_value(arguments, "--output");
    Download download = {.job = job, .folder = folder ? folder : default_folder};
    if (json_array_size(chosen) > 0 && g_mkdir_with_parents(download.folder, 0777) < 0)
        return error_set_errno(error, errno, "create %s", download.folder);
    g_autoptr(json_t) fetched = fetch_entries(call, &download, chosen);
    print_summary(call, &download, fetched);
    return true;
}

const Command get_command = {
    .name = "get",
    .usage = "JOB [PATH] [FLAGS]",
    .summary = "Download the files that a job made",
    .details = "These are the files in $STOKER_OUTPUT, and what a packaged job made or changed in its copy.\n"
               "Where both have the same path, the copy's file goes under " COLLISION_FOLDER "/.\n"
               "Where a gang's hosts have, a later host's goes under " SITE_FOLDER "RANK/.",
    .examples = "get linear\n"
                "get 7 checkpoints/last.pt -o .",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = get,
};
