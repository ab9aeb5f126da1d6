/* Both ends of bringing a job's files to another place: for its next attempt, or for a job that follows it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/serve/helper.h"
#include "runner/serve/operations.h"
#include "runner/serve/survey.h"
#include "runner/system/files.h"
#include "runner/task/unpack.h"
#include "wire/message.h"
#include "wire/partial.h"
#include "wire/record.h"

enum {
    RECORD_HEADER_SIZE = 8,
};

/* Where one entry is being put. It is made under another name first. */
typedef struct Arrival {
    const ManifestEntry *entry;
    int folder;
    char *temporary;
} Arrival;

static const char *name_of(const ManifestEntry *entry)
{
    const char *slash = strrchr(entry->path, '/');
    return slash ? slash + 1 : entry->path;
}

/* With a target of -1 the bytes are dropped. On failure errno is set. */
static bool copy_bytes(int source, int target, int64_t size)
{
    uint8_t piece[LINK_CHUNK];
    while (size > 0) {
        errno = ENODATA;
        ssize_t count = read(source, piece, size < LINK_CHUNK ? (size_t)size : LINK_CHUNK);
        if (count <= 0 || (target >= 0 && !write_all(target, (Bytes){piece, (size_t)count})))
            return false;
        size -= count;
    }
    return true;
}

static int open_entry(int parent, const ManifestEntry *entry)
{
    return openat(parent, name_of(entry), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool pack_entry(void *context, int parent, const ManifestEntry *entry, Failure *failure)
{
    (void)context;
    AUTO_BUFFER message = {0};
    AUTO_BUFFER record = {0};
    entry_encode(&message, entry);
    record_append(&record, buffer_bytes(&message));
    if (!helper_send(buffer_bytes(&record), failure))
        return false;
    if (entry->kind == ENTRY_LINK)
        return true;
    AUTO_CLOSE int file = open_entry(parent, entry);
    return (file >= 0 && copy_bytes(file, STDOUT_FILENO, entry->size)) ||
           fail(failure, errno, "cannot read %s", entry->path);
}

bool pack_changes(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    return survey_changes(request, pack_entry, NULL, failure);
}

/* Makes the folders on the way, and follows no link. -1 sets errno. */
static int open_parent(const char *root, const char *path)
{
    const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    AUTO_FREE char *parts = text_format("%s", path);
    int current = open(root, flags);
    for (char *rest = parts; current >= 0 && strchr(rest, '/');) {
        AUTO_CLOSE int parent = current;
        const char *part = strsep(&rest, "/");
        (void)mkdirat(parent, part, 0777);
        current = openat(parent, part, flags);
    }
    return current;
}

static Arrival arrival_begin(const char *root, const ManifestEntry *entry)
{
    char *temporary = text_format(".arriving-%d", (int)getpid());
    return (Arrival){entry, open_parent(root, entry->path), temporary};
}

static void arrival_clear(Arrival *arrival)
{
    (void)unlinkat(arrival->folder, arrival->temporary, 0);
    descriptor_clear(&arrival->folder);
    memory_clear(&arrival->temporary);
}

static bool is_needless(const Arrival *arrival)
{
    struct stat status;
    if (fstatat(arrival->folder, name_of(arrival->entry), &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    return file_modified(&status) >= arrival->entry->modified;
}

static bool write_file(const Arrival *arrival, int source)
{
    AUTO_CLOSE int file = openat(arrival->folder, arrival->temporary,
                                 O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, PRIVATE_FILE_MODE);
    return file >= 0 && copy_bytes(source, file, arrival->entry->size) &&
           fchmod(file, arrival->entry->mode & 0777) == 0 && close(descriptor_take(&file)) == 0;
}

static bool put_in_place(const Arrival *arrival)
{
    return renameat(arrival->folder, arrival->temporary, arrival->folder, name_of(arrival->entry)) == 0;
}

/* A file's bytes come from `source`. */
static bool make_copy(const Arrival *arrival, int source)
{
    const ManifestEntry *entry = arrival->entry;
    bool is_made = entry->kind == ENTRY_LINK
                       ? symlinkat(entry->content, arrival->folder, arrival->temporary) == 0
                       : write_file(arrival, source);
    return is_made && entry_restore_time(arrival->folder, arrival->temporary, entry) && put_in_place(arrival);
}

static bool receive_entry(const char *root, const ManifestEntry *entry, Failure *failure)
{
    if (!entry->path || !entry_path_is_valid(entry->path) || (entry->kind == ENTRY_LINK && !entry->content))
        return fail(failure, EINVAL, "the files came damaged");
    __attribute__((cleanup(arrival_clear))) Arrival arrival = arrival_begin(root, entry);
    int64_t size = entry->kind == ENTRY_LINK ? 0 : entry->size;
    bool is_there = arrival.folder >= 0 && (is_needless(&arrival) ? copy_bytes(STDIN_FILENO, -1, size)
                                                                  : make_copy(&arrival, STDIN_FILENO));
    return is_there || fail(failure, errno, "cannot write %s/%s", root, entry->path);
}

bool receive_changes(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *root = message_text(request, REQUEST_PATH);
    for (bool sound = make_folders(root, PRIVATE_FOLDER_MODE, failure); sound;) {
        AUTO_BUFFER record = {0};
        if (!append_exactly(STDIN_FILENO, &record, RECORD_HEADER_SIZE))
            return record.size == 0 || fail(failure, EINVAL, "the files came cut short");
        uint64_t size = number_decode(record.data, RECORD_HEADER_SIZE / 2);
        Bytes message = {0};
        bool is_whole = size <= RECORD_SIZE_LIMIT && append_exactly(STDIN_FILENO, &record, size);
        Bytes rest = buffer_bytes(&record);
        if (!is_whole || !record_take(&rest, &message))
            return fail(failure, EINVAL, "the files came damaged");
        ManifestEntry entry = entry_decode(message);
        sound = receive_entry(root, &entry, failure);
    }
    return false;
}

static bool borrow_entry(void *root, int parent, const ManifestEntry *entry, Failure *failure)
{
    __attribute__((cleanup(arrival_clear))) Arrival arrival = arrival_begin(root, entry);
    if (arrival.folder >= 0 && is_needless(&arrival))
        return true;
    if (linkat(parent, name_of(entry), arrival.folder, arrival.temporary, 0) == 0 && put_in_place(&arrival))
        return true;
    AUTO_CLOSE int file = entry->kind == ENTRY_FILE ? open_entry(parent, entry) : -1;
    return make_copy(&arrival, file) ||
           fail(failure, errno, "cannot write %s/%s", (const char *)root, entry->path);
}

bool borrow_changes(Bytes request, Buffer *reply, Failure *failure)
{
    const char *target = message_text(request, REQUEST_TARGET);
    if (access(message_text(request, REQUEST_WITNESS), F_OK) != 0)
        return true;
    message_add_number(reply, REPLY_COUNT, 1);
    return strcmp(target, message_text(request, REQUEST_PATH)) == 0 ||
           (make_folders(target, PRIVATE_FOLDER_MODE, failure) &&
            survey_changes(request, borrow_entry, (void *)target, failure));
}

bool unpack_requested_package(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    const char *path = message_text(request, REQUEST_PATH);
    return access(path, F_OK) == 0 || (make_parent_folders(path, PRIVATE_FOLDER_MODE, failure) &&
                                       unpack_package(message_text(request, REQUEST_SOURCE),
                                                      message_text(request, REQUEST_NAME), path, failure));
}
