#include "runner/watch/event_files.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/watch/event_search.h"
#include "wire/event_split.h"

#define NAME_MARK "tfevents."

enum {
    FILE_LIMIT = 256,
    /* A frame is its payload's length, a checksum of that, the payload, and a checksum of that. */
    LENGTH_SIZE = 8,
    FRAME_OVERHEAD = LENGTH_SIZE + 4 + 4,
    PAYLOAD_LIMIT = 4096,
    READ_SIZE = 32 * 1024,
    READS_AT_ONCE = 32,
};

struct EventFile {
    char *path;
    dev_t device;
    ino_t inode;
    int64_t offset; /* of the next frame */
};

typedef enum Author {
    AUTHOR_UNKNOWN,
    AUTHOR_THIS_TASK,
    AUTHOR_OTHER,
} Author;

/* `text` is what follows the host. */
static Author author_by_pid(const EventFiles *files, const char *text)
{
    if (text[0] != '.' || !isdigit((unsigned char)text[1]))
        return AUTHOR_UNKNOWN;
    pid_t pid = (pid_t)strtol(text + 1, NULL, 10);
    if (process_list_holds(&files->seen, pid) || process_list_holds(files->started, pid))
        return AUTHOR_THIS_TASK;
    ProcessStatus status;
    return process_read_status(pid, &status) ? AUTHOR_OTHER : AUTHOR_UNKNOWN;
}

static Author author_by_name(const EventFiles *files, const char *path, const struct stat *status)
{
    const char *mark = strstr(strrchr(path, '/'), NAME_MARK);
    char *rest = NULL;
    int64_t time = mark ? strtoll(mark + strlen(NAME_MARK), &rest, 10) : 0;
    if (time <= 0 || *rest != '.')
        return status->st_mtime >= files->since ? AUTHOR_UNKNOWN : AUTHOR_OTHER;
    const char *host = rest + 1;
    size_t length = strlen(host_name());
    if (time < files->since || strncmp(host, host_name(), length) != 0 ||
        isalnum((unsigned char)host[length]))
        return AUTHOR_OTHER;
    return author_by_pid(files, host + length);
}

static bool is_written_by(pid_t pid, const struct stat *file)
{
    AUTO_FREE char *path = text_format("/proc/%d/fd", (int)pid);
    AUTO_FOLDER DIR *descriptors = opendir(path);
    for (const struct dirent *entry; descriptors && (entry = folder_next(descriptors));) {
        struct stat link;
        struct stat target;
        if (fstatat(dirfd(descriptors), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            link.st_mode & S_IWUSR && fstatat(dirfd(descriptors), entry->d_name, &target, 0) == 0 &&
            target.st_dev == file->st_dev && target.st_ino == file->st_ino)
            return true;
    }
    return false;
}

static bool is_ours(const EventFiles *files, const char *path, const struct stat *status, bool is_private)
{
    Author author = author_by_name(files, path, status);
    if (author != AUTHOR_UNKNOWN)
        return author == AUTHOR_THIS_TASK;
    if (is_private && files->is_alone_on_host)
        return true;
    for (size_t index = 0; index < files->seen.count; index++)
        if (is_written_by(files->seen.pids[index], status))
            return true;
    return false;
}

/* A file that has moved, with its folder perhaps, is followed on under its new path. */
static void on_found(void *context, const char *path, const struct stat *status, bool is_private)
{
    EventFiles *files = context;
    for (EventFile *file = files->files; file < files->files + files->count; file++) {
        if (file->device == status->st_dev && file->inode == status->st_ino &&
            strcmp(strrchr(file->path, '/'), strrchr(path, '/')) == 0) {
            free(file->path);
            file->path = text_format("%s", path);
            return;
        }
    }
    if (files->count == FILE_LIMIT || !is_ours(files, path, status, is_private))
        return;
    files->files = checked_realloc(files->files, (files->count + 1) * sizeof *files->files);
    files->files[files->count++] = (EventFile){text_format("%s", path), status->st_dev, status->st_ino, 0};
}

void event_files_see(EventFiles *files, const ProcessList *processes)
{
    for (size_t index = 0; index < processes->count; index++)
        if (!process_list_holds(&files->seen, processes->pids[index]))
            process_list_add(&files->seen, processes->pids[index]);
}

void event_files_search(EventFiles *files, int64_t steps)
{
    event_search_run(&(EventSearch){files->plan, files->workdir, files->since, steps, on_found, files});
    process_list_clear(&files->seen);
}

/* Returns how far the next frame that is still wanted lies from the start of `chunk`, perhaps past its end.
 */
static int64_t take_frames(Bytes chunk, Buffer *frames)
{
    size_t offset = 0;
    while (offset + FRAME_OVERHEAD <= chunk.size) {
        uint64_t length = number_decode(chunk.data + offset, LENGTH_SIZE);
        bool is_small = length <= PAYLOAD_LIMIT;
        size_t size = length + FRAME_OVERHEAD;
        /* Zeros are what a network file system shows of bytes that are yet to come. */
        if (length == 0 || length > INT32_MAX || (is_small && offset + size > chunk.size))
            break;
        if (is_small)
            buffer_append(frames, chunk.data + offset, size);
        offset += size;
    }
    return (int64_t)offset;
}

static bool read_file_frames(EventFile *file, Buffer *frames)
{
    struct stat status;
    if (stat(file->path, &status) != 0 || status.st_ino != file->inode || status.st_size <= file->offset)
        return true;
    AUTO_CLOSE int descriptor = open(file->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (int reads = 0; reads < READS_AT_ONCE; reads++) {
        uint8_t chunk[READ_SIZE];
        ssize_t count = pread(descriptor, chunk, sizeof chunk, file->offset);
        size_t start = frames->size;
        int64_t passed = count > 0 ? take_frames((Bytes){chunk, (size_t)count}, frames) : 0;
        if (passed == 0)
            return true;
        event_split_mark(frames, start, file->path);
        file->offset += passed;
    }
    return false;
}

bool event_files_read(EventFiles *files, Buffer *frames)
{
    for (size_t index = 0; index < files->count; index++)
        if (frames->size >= (size_t)READ_SIZE * READS_AT_ONCE ||
            !read_file_frames(&files->files[index], frames))
            return false;
    return true;
}

void event_files_clear(EventFiles *files)
{
    for (size_t index = 0; index < files->count; index++)
        free(files->files[index].path);
    memory_clear(&files->files);
    files->count = 0;
    process_list_clear(&files->seen);
}
