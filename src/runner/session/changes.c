#include "runner/session/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runner/session/omissions.h"
#include "runner/system/files.h"
#include "runner/task/container.h"
#include "wire/changes.h"
#include "wire/message.h"

enum {
    DEPTH_LIMIT = 500,
    OUTPUT_CHUNK = 64 * 1024,
    CAPABILITY_SIZE_LIMIT = 64,
};

typedef struct Walk {
    Omissions omissions;
    struct timespec since;
    void *linked_files; /* a tree of LinkedFile */
    Buffer output;
    bool is_heard;
} Walk;

/* One of several names, and the first that was sent. */
typedef struct LinkedFile {
    dev_t device;
    ino_t inode;
    char path[];
} LinkedFile;

typedef struct Entry {
    int parent;
    const char *name;
    const char *path;
    int depth;
    struct stat status;
} Entry;

static void flush(Walk *walk, size_t least)
{
    if (walk->output.size < least)
        return;
    walk->is_heard &= write_all(STDOUT_FILENO, buffer_bytes(&walk->output));
    buffer_discard(&walk->output, walk->output.size);
}

static void send_item(Walk *walk, ChangeKind kind, Buffer *item)
{
    message_add_number(item, CHANGE_KIND, kind);
    buffer_append_number(&walk->output, CHANGE_LENGTH_WIDTH, item->size);
    buffer_append(&walk->output, item->data, item->size);
    flush(walk, OUTPUT_CHUNK);
}

static void send_text(Walk *walk, ChangeKind kind, ChangeField field, const char *text)
{
    AUTO_BUFFER item = {0};
    message_add_text(&item, field, text);
    send_item(walk, kind, &item);
}

static void send_note(Walk *walk, const Entry *entry, const char *start, const char *rest)
{
    AUTO_FREE char *text = text_format("/%s %s%s", entry->path, start, rest);
    send_text(walk, CHANGE_NOTE, CHANGE_TEXT, text);
}

static void keep(Walk *walk, const Entry *entry)
{
    send_text(walk, CHANGE_KEPT, CHANGE_PATH, entry->path);
}

static bool has_changed(const Walk *walk, const Entry *entry)
{
    struct timespec time = entry->status.st_ctim;
    return time.tv_sec != walk->since.tv_sec ? time.tv_sec > walk->since.tv_sec
                                             : time.tv_nsec >= walk->since.tv_nsec;
}

/* `reason` follows "is left out: ". */
static void leave_out(Walk *walk, const Entry *entry, const char *reason)
{
    if (has_changed(walk, entry))
        send_note(walk, entry, "is left out: ", reason);
    keep(walk, entry);
}

/* A job that is root has its user's group on the host, which means nothing in an image. */
static Buffer describe(const Entry *entry)
{
    const struct stat *status = &entry->status;
    bool has_lent_group = geteuid() == 0 && status->st_gid == getegid();
    Buffer item = {0};
    message_add_text(&item, CHANGE_PATH, entry->path);
    message_add_number(&item, CHANGE_MODE, status->st_mode);
    message_add_number(&item, CHANGE_USER, status->st_uid);
    message_add_number(&item, CHANGE_GROUP, has_lent_group ? 0 : status->st_gid);
    message_add_number(&item, CHANGE_MODIFIED, status->st_mtim.tv_sec);
    return item;
}

static int compare_files(const void *first, const void *second)
{
    return memcmp(first, second, offsetof(LinkedFile, path));
}

/* The path under which the file was sent before, or NULL if it is to be sent now. */
static const char *find_earlier_name(Walk *walk, const Entry *entry)
{
    if (entry->status.st_nlink < 2)
        return NULL;
    size_t size = strlen(entry->path) + 1;
    LinkedFile *file = checked_realloc(NULL, sizeof(LinkedFile) + size);
    *file = (LinkedFile){entry->status.st_dev, entry->status.st_ino};
    memcpy(file->path, entry->path, size);
    LinkedFile **found = tsearch(file, &walk->linked_files, compare_files);
    if (found && *found == file)
        return NULL;
    free(file);
    return found ? (*found)->path : NULL;
}

/* The job goes on meanwhile. A file that has shrunk is filled up with zeros. */
static void send_contents(Walk *walk, const Entry *entry, int file)
{
    bool is_whole = true;
    for (off_t left = entry->status.st_size; left > 0 && walk->is_heard;) {
        size_t size = left < OUTPUT_CHUNK ? (size_t)left : OUTPUT_CHUNK;
        uint8_t *room = buffer_reserve(&walk->output, size);
        ssize_t count = read(file, room, size);
        is_whole &= count > 0;
        if (count > 0)
            size = (size_t)count;
        else
            memset(room, 0, size);
        buffer_commit(&walk->output, size);
        flush(walk, OUTPUT_CHUNK);
        left -= (off_t)size;
    }
    struct stat after;
    if (!is_whole || fstat(file, &after) != 0 || after.st_size != entry->status.st_size ||
        memcmp(&after.st_mtim, &entry->status.st_mtim, sizeof after.st_mtim) != 0)
        send_note(walk, entry, "was written while it was read, and may be damaged in the image", "");
}

static void send_file(Walk *walk, Entry *entry)
{
    AUTO_CLOSE int file = openat(entry->parent, entry->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0 || fstat(file, &entry->status) != 0 || !S_ISREG(entry->status.st_mode)) {
        leave_out(walk, entry, file < 0 ? strerror(errno) : "it was replaced meanwhile");
        return;
    }
    if (omissions_find_secret(&walk->omissions, file)) {
        leave_out(walk, entry, "it holds one of the job's secrets");
        return;
    }
    AUTO_BUFFER item = describe(entry);
    const char *earlier = find_earlier_name(walk, entry);
    message_add_text(&item, CHANGE_SAME_AS, earlier);
    message_add_number(&item, CHANGE_SIZE, earlier ? 0 : entry->status.st_size);
    uint8_t capability[CAPABILITY_SIZE_LIMIT];
    ssize_t size = fgetxattr(file, CAPABILITY_ATTRIBUTE, capability, sizeof capability);
    if (size > 0)
        message_add_bytes(&item, CHANGE_CAPABILITY, (Bytes){capability, (size_t)size});
    send_item(walk, CHANGE_WHOLE, &item);
    if (!earlier)
        send_contents(walk, entry, file);
}

static void send_link_or_fifo(Walk *walk, const Entry *entry)
{
    char target[PATH_MAX] = "";
    if (S_ISLNK(entry->status.st_mode) &&
        readlinkat(entry->parent, entry->name, target, sizeof target - 1) <= 0)
        return;
    AUTO_BUFFER item = describe(entry);
    message_add_text(&item, CHANGE_TARGET, *target ? target : NULL);
    send_item(walk, CHANGE_WHOLE, &item);
}

static void visit(Walk *walk, Entry *entry, bool is_listed);

static void visit_folder(Walk *walk, const Entry *entry)
{
    AUTO_FOLDER DIR *folder = entry->depth < DEPTH_LIMIT ? folder_open(entry->parent, entry->name) : NULL;
    if (!folder) {
        leave_out(walk, entry, entry->depth < DEPTH_LIMIT ? strerror(errno) : "it lies too deep");
        return;
    }
    bool is_listed = has_changed(walk, entry);
    AUTO_BUFFER item = describe(entry);
    message_add_number(&item, CHANGE_IS_LISTED, is_listed);
    bool is_whole = is_listed && !omissions_lie_below(&walk->omissions, entry->path);
    send_item(walk, is_whole ? CHANGE_WHOLE : CHANGE_WAY, &item);
    for (const struct dirent *next; walk->is_heard && (next = folder_next(folder));) {
        AUTO_FREE char *path = text_format("%s%s%s", entry->path, *entry->path ? "/" : "", next->d_name);
        Entry inner = {dirfd(folder), next->d_name, path, entry->depth + 1, {0}};
        visit(walk, &inner, is_listed);
    }
}

static void visit(Walk *walk, Entry *entry, bool is_listed)
{
    bool is_looked_at = !omissions_have(&walk->omissions, entry->path) &&
                        fstatat(entry->parent, entry->name, &entry->status, AT_SYMLINK_NOFOLLOW) == 0;
    mode_t mode = entry->status.st_mode;
    if (!is_looked_at || S_ISSOCK(mode) || (!S_ISDIR(mode) && !has_changed(walk, entry))) {
        if (is_listed)
            keep(walk, entry);
    } else if (bytes_start_with(bytes_of_text(entry->name), WHITEOUT_PREFIX)) {
        leave_out(walk, entry, "in an image, such a name stands for a deletion");
    } else if (strlen(entry->path) >= PATH_MAX) {
        leave_out(walk, entry, "its path is too long");
    } else if (S_ISDIR(mode)) {
        visit_folder(walk, entry);
    } else if (S_ISREG(mode)) {
        send_file(walk, entry);
    } else if (S_ISLNK(mode) || S_ISFIFO(mode)) {
        send_link_or_fifo(walk, entry);
    } else {
        leave_out(walk, entry, "it is a device");
    }
}

bool changes_print(const SessionSetting *setting, Failure *failure)
{
    Walk walk = {.since = container_started_at(), .is_heard = true};
    if (walk.since.tv_sec == 0)
        return fail(failure, 0, "its runner is not the first process of a container");
    if (!omissions_find(&walk.omissions, setting, failure))
        return false;
    struct utsname system = {0};
    (void)uname(&system);
    send_text(&walk, CHANGE_BEGIN, CHANGE_TEXT, system.machine);
    flush(&walk, 1);
    visit(&walk, &(Entry){AT_FDCWD, "/", "", 0, {0}}, false);
    send_text(&walk, CHANGE_END, CHANGE_TEXT, NULL);
    flush(&walk, 1);
    tdestroy(walk.linked_files, free);
    omissions_clear(&walk.omissions);
    buffer_clear(&walk.output);
    return walk.is_heard || fail(failure, 0, "nobody is reading the changes");
}
