#include "wire/partial.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum {
    NANOSECONDS = 1000 * 1000 * 1000,
    KEPT_SECONDS = PARTIAL_KEPT_DAYS * 24 * 60 * 60,
    DIGEST_DIGITS = 16,
    OPEN_TRIES = 10,
};

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec;
}

int64_t file_modified(const struct stat *status)
{
    return (int64_t)nanoseconds_of(status->st_mtim);
}

FileVersion file_version(const struct stat *status)
{
    FileVersion version;
    (void)snprintf(version.text, sizeof version.text, "%" PRIx64 "-%" PRIx64 "-%" PRIx64 "-%" PRIx64,
                   (uint64_t)status->st_ino, (uint64_t)status->st_size, nanoseconds_of(status->st_mtim),
                   nanoseconds_of(status->st_ctim));
    return version;
}

/* FNV-1a. Only one user's own files could be confused, so it need not withstand anybody. */
static uint64_t digest(const char *text)
{
    uint64_t sum = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        sum = (sum ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    return sum;
}

static Partial locate(int folder, const char *name, const char *version)
{
    Partial partial = {.folder = folder, .name = name, .file = -1};
    (void)snprintf(partial.path, sizeof partial.path, "%016" PRIx64 "-%016" PRIx64, digest(name),
                   digest(version));
    struct stat status;
    bool is_found = fstat(folder, &status) == 0;
    partial.is_in_public = is_found && (status.st_mode & S_ISVTX);
    (void)snprintf(partial.store, sizeof partial.store, PARTIAL_FOLDER);
    if (is_found && status.st_uid != geteuid())
        (void)snprintf(partial.store, sizeof partial.store, PARTIAL_FOLDER "-%u", (unsigned)geteuid());
    return partial;
}

static void close_keeping_errno(int descriptor)
{
    int code = errno;
    if (descriptor >= 0)
        (void)close(descriptor);
    errno = code;
}

/* In a folder such as /tmp another user could have made it, to read or replace what arrives. */
static int open_store(const Partial *partial)
{
    struct stat status;
    int store = openat(partial->folder, partial->store, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (store < 0 || !partial->is_in_public || (fstat(store, &status) == 0 && status.st_uid == geteuid()))
        return store;
    (void)close(store);
    errno = EACCES;
    return -1;
}

int64_t partial_size(int folder, const char *name, const char *version)
{
    Partial partial = locate(folder, name, version);
    struct stat status;
    int store = open_store(&partial);
    bool is_there = store >= 0 && fstatat(store, partial.path, &status, AT_SYMLINK_NOFOLLOW) == 0;
    close_keeping_errno(store);
    return is_there ? status.st_size : 0;
}

static void remove_leftovers(const Partial *partial)
{
    int store = open_store(partial);
    DIR *entries = store >= 0 ? fdopendir(store) : NULL;
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct stat status;
        if (strcmp(entry->d_name, partial->path) == 0 ||
            fstatat(store, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        bool is_other_version = strncmp(entry->d_name, partial->path, DIGEST_DIGITS) == 0;
        if (is_other_version || status.st_ctime < time(NULL) - KEPT_SECONDS)
            (void)unlinkat(store, entry->d_name, 0);
    }
    (void)closedir(entries);
}

/* Whoever had the lock before may have finished the file, which must then be left alone. */
static bool lock(Partial *partial, int store, int file)
{
    struct stat opened;
    struct stat named;
    if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        errno = EBUSY;
        return false;
    }
    if (fstat(file, &opened) != 0 || fstatat(store, partial->path, &named, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    partial->size = opened.st_size;
    errno = ENOENT;
    return opened.st_ino == named.st_ino;
}

static bool try_to_open(Partial *partial)
{
    const int flags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    if (mkdirat(partial->folder, partial->store, 0700) != 0 && errno != EEXIST)
        return false;
    int store = open_store(partial);
    int file = store >= 0 ? openat(store, partial->path, flags, 0666) : -1;
    if (file >= 0 && lock(partial, store, file))
        partial->file = file;
    else
        close_keeping_errno(file);
    close_keeping_errno(store);
    return partial->file >= 0;
}

/* Another transfer removes the hidden folder when it finds that empty. */
bool partial_open(Partial *partial, int folder, const char *name, const char *version)
{
    *partial = locate(folder, name, version);
    remove_leftovers(partial);
    for (int tries = 1; !try_to_open(partial); tries++) {
        if (errno != ENOENT || tries == OPEN_TRIES)
            return false;
    }
    return true;
}

bool partial_cut(Partial *partial, int64_t size)
{
    partial->size = size;
    return ftruncate(partial->file, size) == 0;
}

bool partial_finish(Partial *partial, int mode, int64_t modified)
{
    if (fdatasync(partial->file) != 0 && errno != EINVAL)
        return false;
    /* Some file systems keep neither, and the contents matter more. */
    if (mode >= 0)
        (void)fchmod(partial->file, (mode_t)mode & 0777);
    if (modified > 0)
        (void)futimens(partial->file, (struct timespec[]){{.tv_nsec = UTIME_OMIT},
                                                          {modified / NANOSECONDS, modified % NANOSECONDS}});
    int store = open_store(partial);
    bool is_named = store >= 0 && renameat(store, partial->path, partial->folder, partial->name) == 0;
    close_keeping_errno(store);
    return is_named;
}

void partial_close(Partial *partial)
{
    if (partial->file < 0)
        return;
    int store = partial->size == 0 ? open_store(partial) : -1;
    if (store >= 0)
        (void)unlinkat(store, partial->path, 0);
    close_keeping_errno(store);
    close_keeping_errno(partial->file);
    partial->file = -1;
    (void)unlinkat(partial->folder, partial->store, AT_REMOVEDIR);
}
