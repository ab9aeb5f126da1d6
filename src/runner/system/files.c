#include "runner/system/files.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Newer than some libcs, and the same on every architecture. */
#ifndef SYS_close_range
#define SYS_close_range 436
#endif

enum {
    READ_STEP = 2048,
    /* Each level of a tree that is being removed holds a descriptor. */
    REMOVAL_DEPTH_LIMIT = 900,
    REMOVAL_PASS_LIMIT = 4, /* a folder needs another if somebody adds to it meanwhile */
};

void memory_clear(void *pointer_address)
{
    int saved = errno;
    void *pointer = NULL;
    memcpy(&pointer, pointer_address, sizeof pointer);
    free(pointer);
    pointer = NULL;
    memcpy(pointer_address, &pointer, sizeof pointer);
    errno = saved;
}

void descriptor_clear(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        (void)close(descriptor_take(descriptor));
    errno = saved;
}

void folder_clear(DIR **folder)
{
    int saved = errno;
    if (*folder)
        (void)closedir(*folder);
    *folder = NULL;
    errno = saved;
}

int descriptor_take(int *descriptor)
{
    int taken = *descriptor;
    *descriptor = -1;
    return taken;
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        abort();
    return text;
}

char *path_join(const char *folder, const char *name)
{
    return text_format("%s/%s", folder, name);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? text_format("%.*s", slash == path ? 1 : (int)(slash - path), path) : text_format(".");
}

char *find_program(const char *folders, const char *name)
{
    for (const char *folder = folders, *end; folder; folder = *end ? end + 1 : NULL) {
        end = strchrnul(folder, ':');
        char *path = text_format("%.*s/%s", (int)(end - folder), folder, name);
        if (*folder == '/' && access(path, X_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

bool read_file(const char *path, size_t limit, Buffer *contents, Failure *failure)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return fail(failure, errno, "cannot open %s", path);
    for (size_t total = 0; total <= limit;) {
        size_t room = READ_STEP + total;
        ssize_t count = read(file, buffer_reserve(contents, room), room);
        if (count == 0)
            return true;
        if (count < 0 && errno == EINTR)
            continue;
        if (count < 0)
            return fail(failure, errno, "cannot read %s", path);
        buffer_commit(contents, (size_t)count);
        total += (size_t)count;
    }
    return fail(failure, EFBIG, "%s holds more than %zu bytes", path, limit);
}

void read_short_file(const char *path, char *text, size_t size)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
}

void read_file_tail(const char *path, size_t size, Buffer *tail)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    off_t start = lseek(file, 0, SEEK_END) - (off_t)size;
    ssize_t count = pread(file, buffer_reserve(tail, size), size, start > 0 ? start : 0);
    buffer_commit(tail, count > 0 ? (size_t)count : 0);
}

int64_t find_counter(const Buffer *contents, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = buffer_text(contents); *line; line += strspn(line, "\n")) {
        if (strncmp(line, key, length) == 0 && isblank((unsigned char)line[length]))
            return strtoll(line + length, NULL, 10);
        line += strcspn(line, "\n");
    }
    return 0;
}

bool replace_file(const char *path, Bytes contents, mode_t mode, Failure *failure)
{
    AUTO_FREE char *temporary = text_format("%s.%d.new", path, (int)getpid());
    AUTO_CLOSE int file = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode);
    /* NFS reports a full disk at close. */
    if (file >= 0 && write_all(file, contents) && close(descriptor_take(&file)) == 0 &&
        rename(temporary, path) == 0)
        return true;
    int code = errno;
    (void)unlink(temporary);
    return fail(failure, code, "cannot write %s", path);
}

static bool make_folder(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0)
        return true;
    int code = errno;
    struct stat status;
    if (code != ENOENT && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return true;
    errno = code;
    return false;
}

bool make_folders(const char *path, mode_t mode, Failure *failure)
{
    if (make_folder(path, mode))
        return true;
    if (errno == ENOENT && !make_parent_folders(path, mode, failure))
        return false;
    return make_folder(path, mode) || fail(failure, errno, "cannot make the folder %s", path);
}

bool make_shared_folder(const char *path, Failure *failure)
{
    mode_t mask = umask(0);
    bool is_there = mkdir(path, S_ISVTX | 0777) == 0 || errno == EEXIST;
    (void)umask(mask);
    return is_there || fail(failure, errno, "cannot make the shared folder %s", path);
}

bool make_parent_folders(const char *path, mode_t mode, Failure *failure)
{
    AUTO_FREE char *parent = path_parent(path);
    if (strcmp(parent, ".") == 0 || strcmp(parent, "/") == 0)
        return true;
    return make_folders(parent, mode, failure);
}

DIR *folder_open(int parent, const char *name)
{
    AUTO_CLOSE int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (folder)
        (void)descriptor_take(&descriptor);
    return folder;
}

void folder_refresh(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    descriptor_clear(&folder);
}

struct dirent *folder_next(DIR *folder)
{
    struct dirent *entry = readdir(folder);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0))
        entry = readdir(folder);
    return entry;
}

/* These two return 0, or the first errno value that they met. */
static int remove_entry(int parent, const char *name, int depth, int64_t *freed);

static int empty_folder(int parent, const char *name, int depth, int64_t *freed)
{
    if (depth > REMOVAL_DEPTH_LIMIT)
        return ENAMETOOLONG;
    AUTO_FOLDER DIR *folder = folder_open(parent, name);
    if (!folder)
        return errno;
    int first_code = 0;
    for (struct dirent *entry; (entry = folder_next(folder));) {
        int code = remove_entry(dirfd(folder), entry->d_name, depth + 1, freed);
        if (first_code == 0 && code != ENOENT)
            first_code = code;
    }
    return first_code;
}

static int remove_entry(int parent, const char *name, int depth, int64_t *freed)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return errno;
    if (!S_ISDIR(status.st_mode)) {
        if (unlinkat(parent, name, 0) != 0)
            return errno;
        *freed += S_ISREG(status.st_mode) ? status.st_size : 0;
        return 0;
    }
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return 0;
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        (void)!fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    int code = empty_folder(parent, name, depth, freed);
    if (code != 0)
        return code;
    return unlinkat(parent, name, AT_REMOVEDIR) == 0 ? 0 : errno;
}

bool remove_tree(const char *path, int64_t *freed, Failure *failure)
{
    int64_t uncounted = 0;
    int code = ENOTEMPTY;
    for (int pass = 0; code == ENOTEMPTY && pass < REMOVAL_PASS_LIMIT; pass++)
        code = remove_entry(AT_FDCWD, path, 0, freed ? freed : &uncounted);
    return code == 0 || code == ENOENT || fail(failure, code, "cannot remove %s", path);
}

void close_descriptors_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    AUTO_FOLDER DIR *folder = folder_open(AT_FDCWD, "/proc/self/fd");
    for (struct dirent *entry; folder && (entry = folder_next(folder));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor >= first && descriptor != dirfd(folder))
            (void)close(descriptor);
    }
}

static int64_t original_descriptor_limit;

void descriptors_raise_limit(void)
{
    struct rlimit limit;
    if (original_descriptor_limit > 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    original_descriptor_limit = (int64_t)limit.rlim_cur;
    descriptors_set_limit(INT64_MAX);
}

void descriptors_set_limit(int64_t count)
{
    struct rlimit limit;
    count = count > 0 ? count : original_descriptor_limit;
    if (count <= 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = (rlim_t)count < limit.rlim_max ? (rlim_t)count : limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit);
}
