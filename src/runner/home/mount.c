/* The home as a FUSE file system, which is mounted on the server's machine for ProFTPD. Requests are answered
 * in turn, with this user's own rights. The kernel over there follows symbolic links, within the mount. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runner/home/actions.h"
#include "runner/home/nodes.h"
#include "runner/home/place.h"
#include "runner/serve/helper.h"
#include "wire/fuse.h"

enum {
    /* How long the kernel may believe what it was told, though jobs change the same files. */
    VALID_SECONDS = 1,
    ALIGNMENT = 8,
    WORD = sizeof(uint64_t),
};

typedef struct Exchange {
    Bytes link_request;
    Node *node;
    const void *fixed; /* the part of the request that has a fixed size */
    Bytes rest;
    const char *name; /* the first in the rest, if the operation has one */
    Place place;
    Buffer *reply;
} Exchange;

/* Its address is its handle. */
typedef struct OpenFile {
    int descriptor;
    int write_error; /* an errno value, after which nothing more is written */
} OpenFile;

typedef enum Subject {
    OF_NOTHING,
    OF_NODE,
    OF_NAME, /* in the node */
} Subject;

typedef struct Answerer {
    /* On failure errno is set. */
    bool (*answer)(Exchange *exchange);
    size_t fixed_size;
    Subject subject; /* whose place is found beforehand */
    bool is_silent;
} Answerer;

static bool find_place(const Exchange *exchange, const Node *node, const char *name, Place *place)
{
    Failure failure = {.code = ENOENT};
    AUTO_FREE char *path = node_path(node, name);
    bool is_found = path && place_find(place, exchange->link_request, path, 0, &failure);
    errno = failure.code;
    return is_found;
}

static uint64_t first_word(const Exchange *exchange)
{
    return number_decode(exchange->fixed, WORD);
}

static OpenFile *file_of(uint64_t handle)
{
    return (OpenFile *)(uintptr_t)handle;
}

static const char *second_name(const Exchange *exchange)
{
    return (const char *)bytes_after(exchange->rest, strlen(exchange->name) + 1).data;
}

static bool give(Exchange *exchange, const void *data, size_t size)
{
    buffer_append(exchange->reply, data, size);
    return true;
}

static bool read_attributes(const Place *place, FuseAttributes *ret_attributes)
{
    struct stat status;
    if (fstatat(place->folder, place->name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    *ret_attributes = (FuseAttributes){
        .inode = status.st_ino,
        .size = (uint64_t)status.st_size,
        .blocks = (uint64_t)status.st_blocks,
        .seconds = {status.st_atim.tv_sec, status.st_mtim.tv_sec, status.st_ctim.tv_sec},
        .nanoseconds = {status.st_atim.tv_nsec, status.st_mtim.tv_nsec, status.st_ctim.tv_nsec},
        .mode = status.st_mode,
        .links = (uint32_t)status.st_nlink,
        .user = FUSE_OWNER,
        .group = FUSE_OWNER,
        .block_size = FUSE_DATA_LIMIT,
    };
    return true;
}

static bool look_up(Exchange *exchange)
{
    FuseEntry entry = {.name_valid_seconds = VALID_SECONDS, .valid_seconds = VALID_SECONDS};
    if (!read_attributes(&exchange->place, &entry.attributes))
        return false;
    entry.node = node_remember(exchange->node, exchange->name);
    return give(exchange, &entry, sizeof entry);
}

static bool forget(Exchange *exchange)
{
    node_forget(exchange->node, first_word(exchange));
    return true;
}

static bool forget_many(Exchange *exchange)
{
    for (Bytes rest = exchange->rest; rest.size >= 2 * WORD; rest = bytes_after(rest, 2 * WORD))
        node_forget(node_of_number(number_decode(rest.data, WORD)), number_decode(rest.data + WORD, WORD));
    return true;
}

static bool describe(Exchange *exchange)
{
    FuseStatus status = {.valid_seconds = VALID_SECONDS};
    return read_attributes(&exchange->place, &status.attributes) && give(exchange, &status, sizeof status);
}

static int open_place(const Place *place, int flags, mode_t mode)
{
    return openat(place->folder, place->name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, mode);
}

static bool change_size(const Place *place, const FuseChange *change)
{
    AUTO_CLOSE int file = change->valid & FUSE_SET_BY_HANDLE ? dup(file_of(change->handle)->descriptor)
                                                             : open_place(place, O_WRONLY, 0);
    return file >= 0 && ftruncate(file, (off_t)change->size) == 0;
}

static struct timespec time_of(const FuseChange *change, size_t index, uint64_t flag)
{
    return (struct timespec){(time_t)change->seconds[index],
                             change->valid & flag ? (long)change->nanoseconds[index] : UTIME_OMIT};
}

static bool change_attributes(Exchange *exchange)
{
    const FuseChange *change = exchange->fixed;
    const Place *place = &exchange->place;
    struct timespec times[] = {time_of(change, 0, FUSE_SET_ACCESSED), time_of(change, 1, FUSE_SET_MODIFIED)};
    if ((change->valid & FUSE_SET_SIZE) && !change_size(place, change))
        return false;
    if ((change->valid & FUSE_SET_MODE) &&
        fchmodat(place->folder, place->name, change->mode & 0777, AT_SYMLINK_NOFOLLOW) != 0)
        return false;
    return utimensat(place->folder, place->name, times, AT_SYMLINK_NOFOLLOW) == 0 && describe(exchange);
}

static bool read_link(Exchange *exchange)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(exchange->place.folder, exchange->place.name, target, sizeof target - 1);
    return length >= 0 && give(exchange, target, (size_t)length);
}

static bool make_link(Exchange *exchange)
{
    return symlinkat(second_name(exchange), exchange->place.folder, exchange->place.name) == 0 &&
           look_up(exchange);
}

static bool make_folder(Exchange *exchange)
{
    return mkdirat(exchange->place.folder, exchange->place.name, first_word(exchange) & 0777) == 0 &&
           look_up(exchange);
}

static bool remove_name(Exchange *exchange, int flags)
{
    if (unlinkat(exchange->place.folder, exchange->place.name, flags) != 0)
        return false;
    node_note_removal(exchange->node, exchange->name);
    return true;
}

static bool remove_file(Exchange *exchange)
{
    return remove_name(exchange, 0);
}

static bool remove_folder(Exchange *exchange)
{
    return remove_name(exchange, AT_REMOVEDIR);
}

static bool move(Exchange *exchange)
{
    Node *new_parent = node_of_number(first_word(exchange));
    AUTO_PLACE to = PLACE_INIT;
    if (!find_place(exchange, new_parent, second_name(exchange), &to) ||
        renameat(exchange->place.folder, exchange->place.name, to.folder, to.name) != 0)
        return false;
    node_note_move(exchange->node, exchange->name, new_parent, second_name(exchange));
    return true;
}

/* These flags have the same values on all processors that runners are built for. */
static bool open_file(Exchange *exchange)
{
    const FuseOpening *opening = exchange->fixed;
    bool creates = exchange->name != NULL;
    int flags = (int)opening->flags & (O_RDWR | O_WRONLY | O_APPEND | O_TRUNC | O_EXCL);
    AUTO_CLOSE int file = open_place(&exchange->place, flags | (creates ? O_CREAT : 0), opening->mode & 0777);
    if (file < 0 || (creates && !look_up(exchange)))
        return false;
    OpenFile *handle = checked_realloc(NULL, sizeof *handle);
    *handle = (OpenFile){descriptor_take(&file), 0};
    FuseOpened opened = {(uintptr_t)handle, flags & O_WRONLY ? FUSE_UNCACHED : 0};
    return give(exchange, &opened, sizeof opened);
}

static bool read_part(Exchange *exchange)
{
    const FuseTransfer *transfer = exchange->fixed;
    ssize_t count =
        pread(file_of(transfer->handle)->descriptor, buffer_reserve(exchange->reply, transfer->size),
              transfer->size, (off_t)transfer->offset);
    if (count > 0)
        buffer_commit(exchange->reply, (size_t)count);
    return count >= 0;
}

static bool write_part(Exchange *exchange)
{
    const FuseTransfer *transfer = exchange->fixed;
    OpenFile *file = file_of(transfer->handle);
    if (!file->write_error && (lseek(file->descriptor, (off_t)transfer->offset, SEEK_SET) < 0 ||
                               !write_all(file->descriptor, exchange->rest)))
        file->write_error = errno;
    return true;
}

static bool check_writes(const OpenFile *file)
{
    errno = file->write_error;
    return file->write_error == 0;
}

/* NFS reports a full disk only when a descriptor is closed. */
static bool flush_file(Exchange *exchange)
{
    const OpenFile *file = file_of(first_word(exchange));
    int copy = dup(file->descriptor);
    return copy >= 0 && close(copy) == 0 && check_writes(file);
}

static bool sync_file(Exchange *exchange)
{
    const OpenFile *file = file_of(first_word(exchange));
    return fsync(file->descriptor) == 0 && check_writes(file);
}

static bool close_file(Exchange *exchange)
{
    AUTO_FREE OpenFile *file = file_of(first_word(exchange));
    return close(file->descriptor) == 0;
}

static bool open_folder(Exchange *exchange)
{
    FuseOpened opened = {(uintptr_t)folder_open(exchange->place.folder, exchange->place.name), 0};
    return opened.handle && give(exchange, &opened, sizeof opened);
}

static bool read_folder(Exchange *exchange)
{
    const FuseTransfer *transfer = exchange->fixed;
    DIR *folder = (DIR *)(uintptr_t)transfer->handle;
    size_t room = transfer->size;
    seekdir(folder, (long)transfer->offset);
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        size_t length = strlen(entry->d_name);
        size_t padding = -length % ALIGNMENT;
        FuseListed listed = {entry->d_ino, (uint64_t)telldir(folder), (uint32_t)length, entry->d_type};
        if (sizeof listed + length + padding > room)
            break;
        room -= sizeof listed + length + padding;
        buffer_append(exchange->reply, &listed, sizeof listed);
        buffer_append(exchange->reply, entry->d_name, length);
        buffer_append_number(exchange->reply, padding, 0);
    }
    /* An empty answer is the folder's end. */
    return room < transfer->size || errno == 0;
}

static bool close_folder(Exchange *exchange)
{
    return closedir((DIR *)(uintptr_t)first_word(exchange)) == 0;
}

static bool describe_disk(Exchange *exchange)
{
    struct statvfs found;
    if (fstatvfs(exchange->place.folder, &found) != 0)
        return false;
    FuseDisk disk = {found.f_blocks, found.f_bfree,  found.f_bavail, found.f_files,
                     found.f_ffree,  found.f_frsize, NAME_MAX,       .block_size = found.f_frsize};
    return give(exchange, &disk, sizeof disk);
}

// clang-format off
static const Answerer answerers[] = {
    [FUSE_LOOKUP] = {look_up, 0, OF_NAME, false},
    [FUSE_FORGET] = {forget, WORD, OF_NOTHING, true},
    [FUSE_BATCH_FORGET] = {forget_many, WORD, OF_NOTHING, true},
    [FUSE_GETATTR] = {describe, 0, OF_NODE, false},
    [FUSE_SETATTR] = {change_attributes, sizeof(FuseChange), OF_NODE, false},
    [FUSE_READLINK] = {read_link, 0, OF_NODE, false},
    [FUSE_SYMLINK] = {make_link, 0, OF_NAME, false},
    [FUSE_MKDIR] = {make_folder, WORD, OF_NAME, false},
    [FUSE_UNLINK] = {remove_file, 0, OF_NAME, false},
    [FUSE_RMDIR] = {remove_folder, 0, OF_NAME, false},
    [FUSE_RENAME] = {move, WORD, OF_NAME, false},
    [FUSE_OPEN] = {open_file, offsetof(FuseOpening, unused), OF_NODE, false},
    [FUSE_CREATE] = {open_file, sizeof(FuseOpening), OF_NAME, false},
    [FUSE_READ] = {read_part, sizeof(FuseTransfer), OF_NOTHING, false},
    [FUSE_WRITE] = {write_part, sizeof(FuseTransfer), OF_NOTHING, true},
    [FUSE_FLUSH] = {flush_file, WORD, OF_NOTHING, false},
    [FUSE_FSYNC] = {sync_file, WORD, OF_NOTHING, false},
    [FUSE_RELEASE] = {close_file, WORD, OF_NOTHING, false},
    [FUSE_OPENDIR] = {open_folder, 0, OF_NODE, false},
    [FUSE_READDIR] = {read_folder, sizeof(FuseTransfer), OF_NOTHING, false},
    [FUSE_RELEASEDIR] = {close_folder, WORD, OF_NOTHING, false},
    [FUSE_STATFS] = {describe_disk, 0, OF_NODE, false},
};
// clang-format on

/* Leaves the reply empty if the kernel wants none. */
static void answer(Bytes link_request, const FuseRequest *request, Bytes body, Buffer *reply)
{
    bool is_known = request->operation < sizeof answerers / sizeof *answerers;
    Answerer answerer = is_known ? answerers[request->operation] : (Answerer){0};
    FuseReply head = {.unique = request->unique, .error = -ENOSYS};
    buffer_append(reply, &head, sizeof head);
    if (answerer.answer && body.size >= answerer.fixed_size) {
        Bytes rest = bytes_after(body, answerer.fixed_size);
        const char *name = answerer.subject == OF_NAME ? (const char *)rest.data : NULL;
        Exchange exchange = {link_request, node_of_number(request->node), body.data, rest, name, PLACE_INIT,
                             reply};
        bool is_placed =
            answerer.subject == OF_NOTHING || find_place(&exchange, exchange.node, name, &exchange.place);
        head.error = is_placed && answerer.answer(&exchange) ? 0 : -errno;
        place_clear(&exchange.place);
    }
    head.length = (uint32_t)reply->size;
    memcpy(reply->data, &head, sizeof head);
    if (answerer.is_silent)
        buffer_discard(reply, reply->size);
}

bool serve_home_mount(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    (void)signal(SIGXFSZ, SIG_IGN);
    AUTO_BUFFER body = {0};
    AUTO_BUFFER answered = {0};
    for (FuseRequest next; read_exactly(STDIN_FILENO, &next, sizeof next);) {
        size_t size = next.length - sizeof next;
        if (size > FUSE_MESSAGE_LIMIT || !append_exactly(STDIN_FILENO, &body, size))
            return fail(failure, EPROTO, "a request of FUSE came damaged");
        answer(request, &next, buffer_bytes(&body), &answered);
        if (!helper_send(buffer_bytes(&answered), failure))
            return false;
        buffer_discard(&body, body.size);
        buffer_discard(&answered, answered.size);
    }
    return true;
}
