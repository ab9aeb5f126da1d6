/* The plain operations on a node's files: write one, read one, remove some, and clear a cache. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/serve/root.h"
#include "runner/system/files.h"
#include "wire/manifest.h"
#include "wire/message.h"

/* Beside and in each entry of a cache (docs/formats.md). */
#define CACHE_LOCK_SUFFIX ".lock"
#define CACHE_USERS_SUFFIX ".users"
#define CACHE_READY_FILE "ready"

static bool check_space(const char *folder, int64_t needed, Failure *failure)
{
    struct statvfs disk;
    /* Some file systems state no size at all. */
    if (needed <= 0 || statvfs(folder, &disk) != 0 || disk.f_blocks == 0)
        return true;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (available >= (uint64_t)needed)
        return true;
    return fail(failure, ENOSPC, "the disk of %s has %" PRIu64 " bytes free, and %" PRId64 " are needed",
                folder, available, needed);
}

bool write_requested_file(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *path = message_text(request, REQUEST_PATH);
    AUTO_FREE char *folder = path_parent(path);
    MESSAGE_FOREACH(other, request, REQUEST_FOLDER) {
        if (field_text(other) && !make_folders(field_text(other), PRIVATE_FOLDER_MODE, failure))
            return false;
    }
    const char *shared = message_optional_text(request, REQUEST_SHARED_FOLDER);
    const char *home = message_optional_text(request, REQUEST_HOME_FOLDER);
    return (!shared || make_shared_folder(shared, failure)) && (!home || root_claim(home, failure)) &&
           make_folders(folder, PRIVATE_FOLDER_MODE, failure) &&
           check_space(folder, message_number(request, REQUEST_SPACE), failure) &&
           replace_file(path, message_bytes(request, REQUEST_CONTENT), PRIVATE_FILE_MODE, failure);
}

/* Opens one part of `name` at a time, so that none of them can be a link. -1 sets errno. */
static int open_below(const char *root, const char *name)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    AUTO_FREE char *parts = text_format("%s", name);
    int current = open(root, flags | O_DIRECTORY);
    for (char *rest = parts; rest && current >= 0;) {
        AUTO_CLOSE int parent = current;
        const char *part = strsep(&rest, "/");
        current = openat(parent, part, rest ? flags | O_DIRECTORY : flags);
    }
    return current;
}

bool send_requested_file(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *root = message_text(request, REQUEST_PATH);
    const char *name = message_text(request, REQUEST_NAME);
    if (!entry_path_is_valid(name))
        return fail(failure, EINVAL, "'%s' is not a path inside the folder", name);
    AUTO_CLOSE int file = open_below(root, name);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return fail(failure, errno, "cannot open %s/%s", root, name);
    if (!S_ISREG(status.st_mode))
        return fail(failure, S_ISDIR(status.st_mode) ? EISDIR : EINVAL, "%s/%s is not a regular file", root,
                    name);
    uint8_t piece[LINK_CHUNK];
    ssize_t count;
    while ((count = read(file, piece, sizeof piece)) > 0)
        if (!helper_send((Bytes){piece, (size_t)count}, failure))
            return false;
    return count == 0 || fail(failure, errno, "cannot read %s/%s", root, name);
}

bool remove_paths(Bytes request, Buffer *reply, Failure *failure)
{
    int64_t freed = 0;
    bool removed = true;
    MESSAGE_FOREACH(field, request, REQUEST_PATH) {
        const char *path = field_text(field);
        if (path && !remove_tree(path, &freed, removed ? failure : NULL))
            removed = false;
    }
    message_add_number(reply, REPLY_SIZE, freed);
    return removed;
}

/* What cannot be checked counts as a user. */
static bool has_users(const char *users_path)
{
    AUTO_FOLDER DIR *users = folder_open(AT_FDCWD, users_path);
    if (!users)
        return errno != ENOENT;
    for (struct dirent *user; (user = folder_next(users));)
        if (faccessat(dirfd(users), user->d_name, F_OK, 0) == 0 || (errno != ENOENT && errno != ENOTDIR))
            return true;
    return false;
}

static bool is_cache_entry(const char *path)
{
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, CACHE_USERS_SUFFIX) == 0)
        return false;
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* The lock file stays: a job may be waiting on it, and a new one would let a second job in. */
static bool collect_entry(const char *path, int64_t *count, int64_t *freed, Failure *failure)
{
    AUTO_FREE char *lock_path = text_format("%s" CACHE_LOCK_SUFFIX, path);
    AUTO_FREE char *users = text_format("%s" CACHE_USERS_SUFFIX, path);
    AUTO_FREE char *ready = path_join(path, CACHE_READY_FILE);
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE_MODE);
    if (lock < 0)
        return fail(failure, errno, "cannot open %s", lock_path);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 || has_users(users))
        return true;
    ++*count;
    /* An entry that is only half removed must not look ready. */
    return remove_tree(ready, freed, failure) && remove_tree(path, freed, failure) &&
           remove_tree(users, freed, failure);
}

bool collect_cache(Bytes request, Buffer *reply, Failure *failure)
{
    const char *cache_path = message_text(request, REQUEST_PATH);
    AUTO_FOLDER DIR *cache = opendir(cache_path);
    if (!cache && errno != ENOENT)
        return fail(failure, errno, "cannot read %s", cache_path);
    int64_t count = 0;
    int64_t freed = 0;
    for (struct dirent *entry; cache && (entry = folder_next(cache));) {
        AUTO_FREE char *path = path_join(cache_path, entry->d_name);
        if (is_cache_entry(path) && !collect_entry(path, &count, &freed, failure))
            return false;
    }
    message_add_number(reply, REPLY_COUNT, count);
    message_add_number(reply, REPLY_SIZE, freed);
    return true;
}
