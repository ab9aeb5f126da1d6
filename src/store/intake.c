#include "store/intake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/hash.h"
#include "wire/bundle.h"
#include "wire/descriptor.h"

enum {
    /* A few files are synced one by one; for more, syncing the whole file system once is quicker. */
    SEPARATE_SYNC_LIMIT = 32,
};

struct Intake {
    char *folder;
    char *suffix; /* of temporary names */
    PackageLimits left;
    BundleReader reader;
    Hasher *hasher;
    int file;
    GHashTable *names;
};

Intake *intake_new(const char *folder, PackageLimits limits)
{
    Intake *intake = g_new(Intake, 1);
    *intake = (Intake){
        .folder = g_strdup(folder),
        .suffix = random_token(12),
        .left = limits,
        .hasher = hasher_new(),
        .file = -1,
        .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return intake;
}

void intake_free(Intake *intake)
{
    descriptor_close(&intake->file);
    g_hash_table_unref(intake->names);
    hasher_free(intake->hasher);
    g_free(intake->suffix);
    g_free(intake->folder);
    g_free(intake);
}

static char *temporary_path(const Intake *intake, const char *name)
{
    return g_strconcat(intake->folder, "/", name, ".", intake->suffix, NULL);
}

static bool fail_to_store(const Intake *intake, GError **error)
{
    return error_set_errno(error, errno, "store the package in %s", intake->folder);
}

static bool begin_blob(Intake *intake, GError **error)
{
    const char *name = intake->reader.name;
    if (!hash_is_valid(name))
        return error_set(error, ERROR_INVALID, "a manifest goes to /packages, not into a bundle");
    intake->left.size -= intake->reader.remaining;
    intake->left.files--;
    if (intake->left.size < 0 || intake->left.files < 0)
        return error_set(error, ERROR_TOO_LARGE,
                         "the upload exceeds packages.max_size or packages.max_files");
    if (g_hash_table_size(intake->names) == 0 && !blobs_make_folder(intake->folder, error))
        return false;
    g_autofree char *path = temporary_path(intake, name);
    intake->file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (intake->file < 0)
        return fail_to_store(intake, error);
    g_hash_table_add(intake->names, g_strdup(name));
    hasher_init(intake->hasher);
    return true;
}

static bool end_blob(Intake *intake, GError **error)
{
    Hash hash = hasher_finish(intake->hasher);
    if (!g_str_equal(hash.text, intake->reader.name))
        return error_set(error, ERROR_INVALID, "blob %s does not match its hash", intake->reader.name);
    if (g_hash_table_size(intake->names) <= SEPARATE_SYNC_LIMIT && fdatasync(intake->file) < 0)
        return fail_to_store(intake, error);
    int file = intake->file;
    intake->file = -1;
    return close(file) == 0 || fail_to_store(intake, error);
}

bool intake_feed(Intake *intake, Bytes piece, GError **error)
{
    for (bool sound = true; sound;) {
        Bytes content = {0};
        switch (bundle_next(&intake->reader, &piece, &content)) {
        case BUNDLE_NEED_MORE:
            return true;
        case BUNDLE_MALFORMED:
            return error_set(error, ERROR_INVALID,
                             "the bundle is malformed: expected the line \"HASH SIZE\"");
        case BUNDLE_BLOB_BEGINS:
            sound = begin_blob(intake, error);
            break;
        case BUNDLE_CONTENT:
            hasher_add(intake->hasher, content);
            sound = write_all(intake->file, content) || fail_to_store(intake, error);
            break;
        case BUNDLE_BLOB_ENDS:
            sound = end_blob(intake, error);
            break;
        }
    }
    return false;
}

bool intake_finish(Intake *intake, int64_t *ret_count, GError **error)
{
    if (!bundle_is_between_blobs(&intake->reader))
        return error_set(error, ERROR_INVALID, "the bundle ends in the middle of a blob");
    guint count = 0;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(intake->names, &count);
    AUTO_CLOSE folder = open(intake->folder, O_RDONLY | O_CLOEXEC);
    if (folder < 0 || (count > SEPARATE_SYNC_LIMIT && syncfs(folder) < 0))
        return fail_to_store(intake, error);
    for (guint index = 0; index < count; index++) {
        g_autofree char *path = temporary_path(intake, names[index]);
        if (renameat(AT_FDCWD, path, folder, names[index]) < 0)
            return fail_to_store(intake, error);
    }
    *ret_count = count;
    return true;
}

void intake_discard(Intake *intake)
{
    descriptor_close(&intake->file);
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(intake->names, NULL);
    for (size_t index = 0; names[index]; index++) {
        g_autofree char *path = temporary_path(intake, names[index]);
        (void)unlink(path);
    }
}
