/* The space that folders take, counted as du does: by blocks, with no link followed and a file of several
 * names counted once. What cannot be read is left out. */
#include <fcntl.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "runner/home/actions.h"
#include "runner/serve/helper.h"
#include "runner/system/files.h"
#include "wire/message.h"

enum {
    BLOCK_SIZE = 512,
    DEPTH_LIMIT = 256,
    ENTRIES_BETWEEN_LOOKS = 4096, /* at whether the server still waits */
};

typedef struct Tally {
    int64_t size;
    int64_t entries;
    void *linked; /* a search tree of FileId, which goes with the process */
    Failure *failure;
} Tally;

typedef struct FileId {
    uint64_t device;
    uint64_t inode;
} FileId;

static int compare_ids(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(FileId));
}

static bool is_counted_already(Tally *tally, const struct stat *status)
{
    FileId id = {status->st_dev, status->st_ino};
    if (S_ISDIR(status->st_mode) || status->st_nlink < 2)
        return false;
    if (tfind(&id, &tally->linked, compare_ids))
        return true;
    (void)tsearch(memcpy(checked_realloc(NULL, sizeof id), &id, sizeof id), &tally->linked, compare_ids);
    return false;
}

static bool add_tree(Tally *tally, int parent, const char *name, int depth)
{
    struct stat status;
    if (++tally->entries % ENTRIES_BETWEEN_LOOKS == 0 && !helper_sleep(0, tally->failure))
        return false;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || is_counted_already(tally, &status))
        return true;
    tally->size += (int64_t)status.st_blocks * BLOCK_SIZE;
    AUTO_FOLDER DIR *folder =
        S_ISDIR(status.st_mode) && depth < DEPTH_LIMIT ? folder_open(parent, name) : NULL;
    for (const struct dirent *entry; folder && (entry = folder_next(folder));) {
        if (!add_tree(tally, dirfd(folder), entry->d_name, depth + 1))
            return false;
    }
    return true;
}

/* Device numbers differ from host to host, but a disk's size does not. */
static void add_identity(Buffer *reply, const char *path)
{
    struct stat status;
    struct statvfs disk;
    if (stat(path, &status) != 0 || statvfs(path, &disk) != 0)
        return;
    uint64_t gibibytes = (uint64_t)disk.f_blocks * disk.f_frsize >> 30;
    AUTO_FREE char *text = text_format("%" PRIu64 "-%" PRIu64, (uint64_t)status.st_ino, gibibytes);
    message_add_text(reply, REPLY_TEXT, text);
}

bool measure_paths(Bytes request, Buffer *reply, Failure *failure)
{
    Tally tally = {.failure = failure};
    MESSAGE_FOREACH(path, request, REQUEST_PATH) {
        /* The top itself may be a link to a larger disk. */
        AUTO_FREE char *inside = field_text(path) ? path_join(field_text(path), ".") : NULL;
        if (inside && !add_tree(&tally, AT_FDCWD, inside, 0))
            return false;
    }
    add_identity(reply, message_text(request, REQUEST_PATH));
    message_add_number(reply, REPLY_SIZE, tally.size);
    return true;
}
