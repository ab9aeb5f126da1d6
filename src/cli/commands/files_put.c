/* stoker files put */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/files/transfer.h"
#include "cli/jobs.h"
#include "wire/partial.h"

enum {
    PIECE_SIZE = 256 * 1024,
    /* A smaller file is sent again, which is quicker than asking how much of it has arrived. */
    RESUMED_SIZE = 1024 * 1024,
};

typedef struct Upload {
    Transfer *transfer;
    const Item *item;
    int file;
    struct stat status;
    int64_t offset;
} Upload;

/* No piece leaves unless it is of the version that the upload is named for. */
static bool send_rest(Client *client, void *data, GError **error)
{
    Upload *upload = data;
    g_autofree uint8_t *piece = g_malloc(PIECE_SIZE);
    while (upload->offset < upload->status.st_size) {
        ssize_t count = pread(upload->file, piece, PIECE_SIZE, upload->offset);
        struct stat now;
        if (count < 0 || fstat(upload->file, &now) != 0)
            return error_set_errno(error, errno, "read %s", upload->item->local);
        if (count == 0 || !g_str_equal(file_version(&now).text, file_version(&upload->status).text))
            return error_set(error, ERROR_CONFLICT, "%s changed while it was being read",
                             upload->item->local);
        if (!client_send_piece(client, (Bytes){piece, (size_t)count}, error))
            return false;
        upload->offset += count;
        transfer_advance(upload->transfer, count, upload->offset);
    }
    return true;
}

static bool find_offset(Client *client, Upload *upload, GError **error)
{
    g_autoptr(GString) target = remote_target(upload->transfer->call, "/files/partial", upload->item->remote);
    query_append(target, "version", file_version(&upload->status).text);
    g_autoptr(json_t) partial = client_call_once(client, "GET", target->str, NULL, error);
    upload->offset = json_get_number(partial, "received");
    return partial != NULL;
}

static bool exchange_file(Client *client, void *data, GError **error)
{
    Upload *upload = data;
    const struct stat *status = &upload->status;
    bool resumes = status->st_size >= RESUMED_SIZE;
    upload->offset = 0;
    if (resumes && !find_offset(client, upload, error))
        return false;
    g_autoptr(GString) target = remote_target(upload->transfer->call, "/files/content", upload->item->remote);
    g_string_append_printf(target, "&size=%" PRId64 "&offset=%" PRId64 "&mode=%u&modified=%" PRId64,
                           (int64_t)status->st_size, upload->offset, status->st_mode & 0777,
                           MAX(file_modified(status), 0));
    if (resumes)
        query_append(target, "version", file_version(status).text);
    g_autoptr(json_t) answer = client_post_stream(client, target->str, send_rest, upload, error);
    return answer != NULL;
}

static bool send_file(Transfer *transfer, Item *item, GError **error)
{
    AUTO_CLOSE file = open(item->local, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    Upload upload = {.transfer = transfer, .item = item, .file = file};
    if (file < 0 || fstat(file, &upload.status) != 0)
        return error_set_errno(error, errno, "read %s", item->local);
    if (!client_exchange(transfer->call->client, exchange_file, &upload, error))
        return false;
    transfer->files++;
    return true;
}

static bool send_folder(Transfer *transfer, Item *item, GError **error)
{
    g_autoptr(json_t) made =
        remote_call(transfer->call, "POST", "/files/folder", item->remote, NULL, NULL, error);
    return made != NULL;
}

static bool send_link(Transfer *transfer, Item *item, GError **error)
{
    g_autofree char *target = g_file_read_link(item->local, NULL);
    if (!target)
        return error_set_errno(error, errno, "read %s", item->local);
    g_autoptr(json_t) made =
        remote_call(transfer->call, "POST", "/files/link", item->remote, "target", target, error);
    return made != NULL;
}

static bool plan_folder(Transfer *transfer, const char *local, const char *remote, bool may_exist,
                        GError **error);

/* `there` is what the server has under that name, or NULL. */
static bool plan_entry(Transfer *transfer, const char *local, const char *remote, const json_t *there,
                       GError **error)
{
    struct stat status;
    if (lstat(local, &status) != 0)
        return error_set_errno(error, errno, "read %s", local);
    if (S_ISDIR(status.st_mode))
        return plan_folder(transfer, local, remote, there != NULL, error);
    if (S_ISLNK(status.st_mode)) {
        transfer_add(transfer, (Item){g_strdup(remote), g_strdup(local), .copy = send_link});
    } else if (!S_ISREG(status.st_mode)) {
        progress_clear(&transfer->progress);
        print_note("%s is left out, since it is no file, folder or link.", local);
    } else if (entry_is(there, "file") && json_get_number(there, "size") == status.st_size &&
               json_get_number(there, "modified") == file_modified(&status)) {
        transfer->unchanged++;
    } else {
        transfer_add(transfer, (Item){g_strdup(remote), g_strdup(local), status.st_size, .copy = send_file});
    }
    return true;
}

static bool plan_folder(Transfer *transfer, const char *local, const char *remote, bool may_exist,
                        GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(json_t) there = may_exist ? remote_list(transfer->call, remote, &failure) : NULL;
    if (failure && !error_is(failure, ERROR_NOT_FOUND))
        return error_set(error, (ErrorCode)failure->code, "%s", failure->message);
    g_autoptr(GDir) folder = g_dir_open(local, 0, NULL);
    if (!folder)
        return error_set_errno(error, errno, "read %s", local);
    if (json_object_size(there) == 0)
        transfer_add(transfer, (Item){g_strdup(remote), .copy = send_folder});
    for (const char *name; !transfer->is_given_up && (name = g_dir_read_name(folder));) {
        g_autofree char *inner_local = g_build_filename(local, name, NULL);
        g_autofree char *inner_remote = g_build_filename(remote, name, NULL);
        g_autoptr(json_t) key = json_from_bytes(name);
        g_autoptr(GError) fault = NULL;
        if (!g_str_has_prefix(name, PARTIAL_FOLDER) &&
            !plan_entry(transfer, inner_local, inner_remote, json_object_get(there, json_string_value(key)),
                        &fault))
            transfer_report(transfer, fault);
    }
    return true;
}

static bool plan_source(Transfer *transfer, const char *source, const char *destination, bool is_into,
                        GError **error)
{
    struct stat status;
    if (stat(source, &status) != 0)
        return error_set_errno(error, errno, "read %s", source);
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID, "%s is neither a file nor a folder", source);
    is_into = is_into || (S_ISREG(status.st_mode) && remote_is_folder(transfer->call, destination));
    g_autofree char *name = path_last_part(source);
    g_autofree char *remote = g_build_filename(destination, is_into ? name : NULL, NULL);
    if (S_ISDIR(status.st_mode))
        return plan_folder(transfer, source, remote, true, error);
    transfer_add(transfer, (Item){g_strdup(remote), g_strdup(source), status.st_size, .copy = send_file});
    return true;
}

static bool put(Call *call, GError **error)
{
    return transfer_run(call, "Sending", "sent", plan_source, error);
}

const Command files_put_command = {
    .name = "files put",
    .usage = "SOURCE... [DESTINATION] [FLAGS]",
    .summary = "Upload files and folders to your home",
    .details =
        "DESTINATION is a path in your home. With a slash at its end it is a folder to put things into;\n"
        "without, it is their new name. The same command again goes on where one was interrupted.",
    .examples = "files put data.tar\n"
                "files put images datasets/ --cloud t-slurm",
    .options = OPTION_TABLES(remote_options, common_options),
    .most_words = ANY_WORDS,
    .run = put,
};
