/* stoker server backup and restore */
#include "server/backup/backup.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/output.h"
#include "cli/server_control.h"
#include "wire/descriptor.h"

static const Option backup_options[] = {
    {.names = "--no-logs", .help = "Leave out the jobs' logs and curves"},
    {0},
};

static const Option restore_options[] = {
    {.names = "--force", .help = "Even if the home has a database, which is then set aside"},
    {0},
};

typedef struct Download {
    const char *folder;
    int file;
    CopyTotals totals;
} Download;

static bool write_piece(void *data, Bytes piece, GError **error)
{
    Download *download = data;
    download->totals.size += (int64_t)piece.size;
    return write_all(download->file, piece) || error_set_errno(error, errno, "write to %s", download->folder);
}

/* A server that has been restarted makes a new copy. */
static bool download_database(Client *client, void *data, GError **error)
{
    Download *download = data;
    download->totals = (CopyTotals){.files = 1};
    if (ftruncate(download->file, 0) < 0)
        return error_set_errno(error, errno, "write to %s", download->folder);
    return client_post_for_stream(client, "/server/snapshot", write_piece, download, error);
}

static char *folder_of(const Call *call)
{
    return g_canonicalize_filename(call->arguments.words->pdata[0], NULL);
}

static bool back_up(Call *call, GError **error)
{
    g_autofree char *folder = folder_of(call);
    (void)umask(077);
    AUTO_CLOSE file = backup_begin(folder, error);
    Download download = {.folder = folder, .file = file};
    if (file < 0)
        return false;
    if (!client_exchange(call->client, download_database, &download, error)) {
        backup_abandon(folder);
        return false;
    }
    if (!backup_finish(folder, !arguments_have(&call->arguments, "--no-logs"), &download.totals, error)) {
        g_prefix_error(error, "%s is no whole backup, so remove it: ", folder);
        return false;
    }
    g_autoptr(json_t) result =
        json_pack("{so sI sI}", "folder", json_from_bytes(folder), "files", (json_int_t)download.totals.files,
                  "size", (json_int_t)download.totals.size);
    g_autofree char *files = count_describe(download.totals.files, "file");
    g_autofree char *size = size_describe(download.totals.size);
    if (call->json)
        print_json(result);
    else
        print_result("backed up to %s (%s, %s); it holds keys, so keep it private", folder, files, size);
    return true;
}

static void print_restored(const json_t *result)
{
    print_result("restored %s as it was at %s", home_folder(), json_get_text(result, "made_at"));
    g_autofree char *stopped = count_describe(json_get_number(result, "stopped"), "job");
    g_autofree char *followed = count_describe(json_get_number(result, "followed"), "job");
    g_autofree char *replaced = json_get_bytes(result, "replaced");
    if (json_get_number(result, "stopped"))
        print_result("%s then queued may have run since: now stopped, for `stoker resubmit`", stopped);
    if (json_get_number(result, "followed"))
        print_result("%s then under way will be followed to the end, and not tried again", followed);
    if (replaced)
        print_result("what it has replaced is in %s", replaced);
}

static bool restore(Call *call, GError **error)
{
    g_autofree char *folder = folder_of(call);
    g_autoptr(json_t) server = NULL;
    if (!server_probe(call->client, &server, error))
        return false;
    if (server)
        return error_set(error, ERROR_CONFLICT, "a server is running for %s; run `stoker server stop` first",
                         home_folder());
    (void)umask(077);
    g_autoptr(json_t) result = backup_restore(folder, arguments_have(&call->arguments, "--force"), error);
    if (result && call->json)
        print_json(result);
    else if (result)
        print_restored(result);
    return result != NULL;
}

const Command server_backup_command = {
    .name = "server backup",
    .usage = "FOLDER [FLAGS]",
    .summary = "Copy the server's state to a new folder, while it goes on",
    .details =
        "It holds the database, the keys, the configuration, packages and logs; not what jobs have made.",
    .examples = "server backup /backups/stoker-monday",
    .options = OPTION_TABLES(backup_options, common_options),
    .least_words = 1,
    .most_words = 1,
    .venue = VENUE_SERVER,
    .run = back_up,
};

const Command server_restore_command = {
    .name = "server restore",
    .usage = "FOLDER [FLAGS]",
    .summary = "Put a backup into the home, while no server runs",
    .details = "No job runs twice: those that were queued are stopped, and running ones are not tried again.",
    .examples = "server restore /backups/stoker-monday",
    .options = OPTION_TABLES(restore_options, common_options),
    .least_words = 1,
    .most_words = 1,
    .venue = VENUE_HERE,
    .run = restore,
};
