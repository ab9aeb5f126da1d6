#include "runner/datasets/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"
#include "wire/link.h"
#include "wire/message.h"

#define SLOT_LOCK_FILE "use" /* its time is that of the last use */
#define PIN_PREFIX "pin-"    /* a pin's time is that of its end */
#define HEXADECIMAL "0123456789abcdef"

enum {
    SMALL_FILE_LIMIT = 1024 * 1024,
    DESCRIPTION_LIMIT = 4 * 1024 * 1024,
    SUMS_AT_ONCE = 4096,
};

Shelf shelf_of(Bytes staging, StagingField kind)
{
    Bytes shelf = message_bytes(staging, kind);
    const char *folder = message_optional_text(shelf, SHELF_FOLDER);
    const char *view = message_optional_text(shelf, SHELF_VIEW);
    return (Shelf){
        .kind = kind,
        .folder = folder,
        .view = view ? view : folder,
        .limit = message_number(shelf, SHELF_LIMIT),
        .keep_free = message_has(shelf, SHELF_KEEP_FREE) ? message_number(shelf, SHELF_KEEP_FREE) : -1,
        .is_read_only = message_number(shelf, SHELF_IS_READ_ONLY),
        .is_of_pod = message_number(shelf, SHELF_IS_OF_POD),
    };
}

Shelf shelf_for_fetching(Bytes staging)
{
    return shelf_of(staging,
                    message_has(staging, STAGING_RELAY_SHELF) ? STAGING_RELAY_SHELF : STAGING_OWN_SHELF);
}

/* A user's shelf lies where all may make folders. An engine that mounts it follows a link, so its mode counts
 * too. */
bool shelf_prepare(const Shelf *shelf, Failure *failure)
{
    if (!make_folders(shelf->folder, shelf->kind == STAGING_COMMON_SHELF ? 0755 : 0700, failure))
        return false;
    struct stat status;
    if (shelf->kind != STAGING_OWN_SHELF || shelf->is_of_pod || lstat(shelf->folder, &status) != 0)
        return true;
    bool is_ours = status.st_uid == (uid_t)setfsuid((uid_t)-1) && (status.st_mode & 077) == 0;
    return (S_ISDIR(status.st_mode) && is_ours) ||
           fail(failure, 0, "the cache %s is not yours alone; have it removed, or set `dataset_cache.path`",
                shelf->folder);
}

/* Locks */

static bool set_lock(int descriptor, int command, short type)
{
    return fcntl(descriptor, command, &(struct flock){.l_type = type}) == 0;
}

bool lock_try(int descriptor)
{
    return set_lock(descriptor, F_OFD_SETLK, F_WRLCK);
}

int shelf_open_key_lock(const Shelf *shelf, const char *key, Failure *failure)
{
    AUTO_FREE char *path = text_format("%s/%s.lock", shelf->folder, key);
    int lock = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0)
        (void)fail(failure, errno, "cannot write in the cache %s", shelf->folder);
    return lock;
}

int shelf_lock(const Shelf *shelf, Failure *failure)
{
    AUTO_CLOSE int lock = shelf_open_key_lock(shelf, "shelf", failure);
    if (lock < 0 || set_lock(lock, F_OFD_SETLKW, F_WRLCK))
        return descriptor_take(&lock);
    (void)fail(failure, errno, "cannot lock the cache %s", shelf->folder);
    return -1;
}

/* Looking */

bool slot_id_parse(const char *text, SlotId *ret_id)
{
    if (strlen(text) != SLOT_ID_LENGTH || strspn(text, HEXADECIMAL) != DATASET_KEY_LENGTH ||
        strspn(text, HEXADECIMAL "-") != SLOT_ID_LENGTH)
        return false;
    memcpy(ret_id->text, text, sizeof ret_id->text);
    return true;
}

bool shelf_next_slot(DIR *folder, const char *key, SlotId *ret_id)
{
    for (const struct dirent *found; folder && (found = folder_next(folder));) {
        if ((!key || strncmp(found->d_name, key, DATASET_KEY_LENGTH) == 0) &&
            slot_id_parse(found->d_name, ret_id))
            return true;
    }
    return false;
}

char *slot_file(const Shelf *shelf, SlotId id, const char *name)
{
    return text_format("%s/%s/%s", shelf->folder, id.text, name);
}

static Buffer read_about(const char *slot_path)
{
    AUTO_FREE char *path = path_join(slot_path, SLOT_ABOUT_FILE);
    Buffer about = {0};
    (void)read_file(path, SMALL_FILE_LIMIT, &about, NULL);
    return about;
}

/* By the share of its pieces that have no checksum yet. */
static int64_t estimate_size_left(int slot, int64_t size)
{
    AUTO_CLOSE int file = openat(slot, SLOT_SUMS_FILE, O_RDONLY | O_CLOEXEC);
    uint64_t sums[SUMS_AT_ONCE];
    double pieces = 0;
    double missing = 0;
    for (ssize_t count; file >= 0 && (count = read(file, sums, sizeof sums)) > 0;) {
        for (size_t index = 0; index < (size_t)count / sizeof *sums; index++) {
            pieces++;
            missing += sums[index] == 0;
        }
    }
    return missing < pieces ? (int64_t)((double)size * missing / pieces) : size;
}

static bool has_living_pin(DIR *slot)
{
    struct stat status;
    for (const struct dirent *found; (found = folder_next(slot));) {
        if (bytes_start_with(bytes_of_text(found->d_name), PIN_PREFIX) &&
            fstatat(dirfd(slot), found->d_name, &status, 0) == 0 && status.st_mtime > time(NULL))
            return true;
    }
    return false;
}

SlotState slot_inspect(const Shelf *shelf, SlotId id)
{
    AUTO_FREE char *path = path_join(shelf->folder, id.text);
    AUTO_FOLDER DIR *slot = folder_open(AT_FDCWD, path);
    if (!slot)
        return (SlotState){.id = id};
    AUTO_BUFFER about = read_about(path);
    AUTO_CLOSE int lock = openat(dirfd(slot), SLOT_LOCK_FILE, O_RDONLY | O_CLOEXEC);
    struct flock holder = {.l_type = F_WRLCK};
    struct stat status;
    SlotState state = {
        .id = id,
        .size = message_number(buffer_bytes(&about), CACHED_SIZE),
        .used_at = lock >= 0 && fstat(lock, &status) == 0
                       ? (status.st_mtim.tv_sec * SECOND) + (status.st_mtim.tv_nsec / 1000)
                       : 0,
        .is_ready = faccessat(dirfd(slot), SLOT_READY_FILE, F_OK, 0) == 0,
        .is_held = lock >= 0 && fcntl(lock, F_OFD_GETLK, &holder) == 0 && holder.l_type != F_UNLCK,
        .is_pinned = has_living_pin(slot),
    };
    state.size_left = state.is_ready ? 0 : estimate_size_left(dirfd(slot), state.size);
    return state;
}

void shelf_describe(const Shelf *shelf, const char *node, Buffer *message)
{
    AUTO_FOLDER DIR *folder = shelf->folder ? opendir(shelf->folder) : NULL;
    for (SlotId id; message->size < DESCRIPTION_LIMIT && shelf_next_slot(folder, NULL, &id);) {
        AUTO_FREE char *path = path_join(shelf->folder, id.text);
        AUTO_BUFFER about = read_about(path);
        if (!message_has(buffer_bytes(&about), CACHED_SIZE))
            continue;
        SlotState state = slot_inspect(shelf, id);
        size_t cached = message_begin(message, REPLY_CACHED);
        message_add_text(message, CACHED_ID, id.text);
        message_add_number(message, CACHED_SHELF, shelf->kind);
        message_add_number(message, CACHED_USED_AT, state.used_at);
        message_add_number(message, CACHED_IS_READY, state.is_ready);
        message_add_number(message, CACHED_IS_IN_USE, state.is_held && !node);
        message_add_number(message, CACHED_SIZE_LEFT, state.size_left);
        message_add_text(message, CACHED_NODE, node);
        message_add_number(message, CACHED_NOTED_AT, node ? wall_time() : 0);
        buffer_append(message, about.data, about.size);
        message_end(message, cached);
    }
}

/* Holding */

/* The ready file is sought through the folder that was locked, since that may be removed and made anew. */
bool slot_hold_ready(const Shelf *shelf, SlotId id, Slot *ret_slot, Buffer *ready)
{
    AUTO_FREE char *path = path_join(shelf->folder, id.text);
    AUTO_FREE char *ready_path = path_join(path, SLOT_READY_FILE);
    AUTO_FOLDER DIR *slot = folder_open(AT_FDCWD, path);
    AUTO_CLOSE int lock = slot ? openat(dirfd(slot), SLOT_LOCK_FILE, O_RDONLY | O_CLOEXEC) : -1;
    if (lock < 0 || !set_lock(lock, F_OFD_SETLK, F_RDLCK) ||
        faccessat(dirfd(slot), SLOT_READY_FILE, F_OK, 0) != 0 ||
        !read_file(ready_path, SMALL_FILE_LIMIT, ready, NULL))
        return false;
    *ret_slot = (Slot){id, text_format("%s", path), descriptor_take(&lock)};
    return true;
}

bool slot_hold_any(const Shelf *shelf, SlotId id, Bytes about, Slot *ret_slot, Failure *failure)
{
    AUTO_CLOSE int guard = shelf_lock(shelf, failure);
    AUTO_FREE char *path = path_join(shelf->folder, id.text);
    AUTO_FREE char *lock_path = path_join(path, SLOT_LOCK_FILE);
    AUTO_FREE char *about_path = path_join(path, SLOT_ABOUT_FILE);
    if (guard < 0 || !make_folders(path, 0700, failure))
        return false;
    AUTO_CLOSE int lock = open(lock_path, O_RDONLY | O_CREAT | O_CLOEXEC, 0644);
    if (lock < 0 || !set_lock(lock, F_OFD_SETLK, F_RDLCK))
        return fail(failure, errno, "cannot lock %s", lock_path);
    if (!replace_file(about_path, about, 0644, failure))
        return false;
    *ret_slot = (Slot){id, text_format("%s", path), descriptor_take(&lock)};
    slot_note_use(ret_slot);
    return true;
}

void slot_note_use(const Slot *slot)
{
    (void)futimens(slot->lock, NULL);
}

void slot_release(Slot *slot)
{
    if (slot->path)
        descriptor_clear(&slot->lock);
    memory_clear(&slot->path);
}

char *slot_data_path(const Slot *slot, const char *top)
{
    AUTO_BUFFER about = read_about(slot->path);
    const char *name = message_text(buffer_bytes(&about), CACHED_FILE_NAME);
    return text_format("%s/%s/" SLOT_DATA_FOLDER "%s%s", top, slot->id.text, *name ? "/" : "", name);
}

/* Pins */

bool slot_pin(const Slot *slot, const char *pin, int64_t seconds, Failure *failure)
{
    AUTO_FREE char *path = text_format("%s/" PIN_PREFIX "%s", slot->path, pin);
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = time(NULL) + seconds}};
    return (file >= 0 && futimens(file, times) == 0) || fail(failure, errno, "cannot write %s", path);
}

bool slot_has_pin(const Shelf *shelf, SlotId id, const char *pin)
{
    AUTO_FREE char *path = text_format("%s/%s/" PIN_PREFIX "%s", shelf->folder, id.text, pin);
    return access(path, F_OK) == 0;
}

void slot_unpin(const Slot *slot, const char *pin)
{
    AUTO_FREE char *path = text_format("%s/" PIN_PREFIX "%s", slot->path, pin);
    (void)unlink(path);
}

/* Removing */

/* What is half removed must look neither ready nor copied. NFS cannot remove a file that is open, so the
 * lock goes early; without a ready file nobody can hold the slot but under the shelf's lock. */
bool slot_remove(const Shelf *shelf, SlotId id, Failure *failure)
{
    AUTO_FREE char *lock_path = slot_file(shelf, id, SLOT_LOCK_FILE);
    AUTO_CLOSE int lock = open(lock_path, O_RDWR | O_CLOEXEC);
    if (lock >= 0 && !lock_try(lock))
        return fail(failure, EBUSY, "a job is using it");
    static const char *const order[] = {SLOT_READY_FILE, SLOT_SUMS_FILE, SLOT_DATA_FOLDER, ""};
    for (size_t index = 0; index < sizeof order / sizeof *order; index++) {
        AUTO_FREE char *path = slot_file(shelf, id, order[index]);
        if (!remove_tree(path, NULL, failure))
            return false;
        descriptor_clear(&lock);
    }
    return true;
}
