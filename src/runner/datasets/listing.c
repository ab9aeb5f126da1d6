#include "runner/datasets/listing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/datasets/parallel.h"
#include "runner/system/files.h"
#include "wire/dataset.h"
#include "wire/message.h"
#include "wire/partial.h"

enum {
    NANOSECONDS = 1000 * 1000 * 1000,
    SAVE_CHUNK = 256 * 1024,
    SAVED_ENTRY = 1,
};

typedef struct Scan {
    Listing *listing;
    const char *source;
    int top;
    Meter *meter;
} Scan;

static char *copy_text(const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    return text ? memcpy(checked_realloc(NULL, size), text, size) : NULL;
}

bool listing_add(Listing *listing, ManifestEntry entry, Failure *failure)
{
    if (listing->count >= DATASET_ENTRY_LIMIT)
        return fail(failure, 0, "it has more than the limit of %d files and folders; cache a part of it",
                    DATASET_ENTRY_LIMIT);
    if (listing->count == listing->capacity) {
        listing->capacity = listing->capacity ? 2 * listing->capacity : 64;
        listing->entries = checked_realloc(listing->entries, listing->capacity * sizeof entry);
    }
    entry.path = copy_text(entry.path);
    entry.content = copy_text(entry.content);
    listing->entries[listing->count++] = entry;
    return true;
}

void listing_clear(Listing *listing)
{
    for (size_t index = 0; index < listing->count; index++) {
        free((char *)listing->entries[index].path);
        free((char *)listing->entries[index].content);
    }
    free(listing->entries);
    *listing = (Listing){0};
}

bool entry_is_unchanged(const ManifestEntry *entry, const struct stat *status)
{
    return file_modified(status) == entry->modified &&
           (entry->kind != ENTRY_FILE || status->st_size == entry->size);
}

bool entry_is_copied(const ManifestEntry *entry, const struct stat *status)
{
    if (entry->kind != ENTRY_FILE)
        return entry->kind == ENTRY_FOLDER ? S_ISDIR(status->st_mode) : S_ISLNK(status->st_mode);
    return S_ISREG(status->st_mode) && status->st_size == entry->size &&
           status->st_mtim.tv_sec == entry->modified / NANOSECONDS;
}

/* Scanning */

static bool fail_to_read(const Scan *scan, const char *path, Failure *failure)
{
    return fail(failure, errno == ENOENT ? ESTALE : errno, "cannot read %s/%s", scan->source, path);
}

static void take_status(ManifestEntry *entry, const struct stat *status)
{
    entry->mode = status->st_mode & 0777;
    entry->size = entry->kind == ENTRY_FILE ? status->st_size : 0;
    entry->modified = file_modified(status);
}

/* 0 for a special file. */
static EntryKind kind_of(DIR *folder, const struct dirent *found)
{
    struct stat status = {.st_mode = DTTOIF(found->d_type)};
    if (found->d_type == DT_UNKNOWN &&
        fstatat(dirfd(folder), found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return ENTRY_FILE; /* the next look at it reports the trouble */
    if (S_ISDIR(status.st_mode))
        return ENTRY_FOLDER;
    if (S_ISLNK(status.st_mode))
        return ENTRY_LINK;
    return S_ISREG(status.st_mode) ? ENTRY_FILE : 0;
}

/* Its time is taken first, so that what is added meanwhile shows as a change. */
static bool read_folder(const Scan *scan, size_t index, Failure *failure)
{
    const char *path = scan->listing->entries[index].path;
    AUTO_FOLDER DIR *folder = folder_open(scan->top, *path ? path : ".");
    struct stat status;
    if (!folder || fstat(dirfd(folder), &status) != 0)
        return fail_to_read(scan, path, failure);
    take_status(&scan->listing->entries[index], &status);
    AUTO_BUFFER child = {0};
    buffer_print(&child, "%s%s", path, *path ? "/" : "");
    size_t prefix_size = child.size;
    errno = 0;
    for (const struct dirent *found; (found = folder_next(folder)); errno = 0) {
        child.size = prefix_size;
        buffer_append(&child, found->d_name, strlen(found->d_name));
        if (child.size > ENTRY_PATH_LIMIT)
            return fail(failure, 0, "a path below %s is longer than the limit of %d bytes", scan->source,
                        ENTRY_PATH_LIMIT);
        ManifestEntry entry = {.kind = kind_of(folder, found), .path = buffer_text(&child)};
        if (entry.kind && !listing_add(scan->listing, entry, failure))
            return false;
    }
    return errno == 0 || fail_to_read(scan, path, failure);
}

static bool look_at_entry(void *context, size_t index, uint8_t *block, Failure *failure)
{
    const Scan *scan = context;
    ManifestEntry *entry = &scan->listing->entries[index];
    scan->meter->done++;
    if (entry->kind == ENTRY_FOLDER)
        return true;
    struct stat status;
    if (fstatat(scan->top, entry->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return fail_to_read(scan, entry->path, failure);
    take_status(entry, &status);
    if (entry->kind != ENTRY_LINK)
        return true;
    ssize_t length = readlinkat(scan->top, entry->path, (char *)block, PATH_MAX);
    if (length < 0)
        return fail_to_read(scan, entry->path, failure);
    block[length] = '\0';
    entry->content = copy_text((char *)block);
    return true;
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(((const ManifestEntry *)first)->path, ((const ManifestEntry *)second)->path);
}

static bool scan_folder(Scan *scan, Failure *failure)
{
    Listing *listing = scan->listing;
    meter_begin(scan->meter, "listing its files", 0, 0);
    for (size_t index = 0; index < listing->count; index++) {
        if (listing->entries[index].kind != ENTRY_FOLDER)
            continue;
        if (!read_folder(scan, index, failure))
            return false;
        scan->meter->done = (int64_t)listing->count;
        meter_tick(scan->meter);
    }
    meter_begin(scan->meter, "measuring its files", 0, 0);
    if (!parallel_run(listing->count, look_at_entry, scan, scan->meter, failure))
        return false;
    qsort(listing->entries, listing->count, sizeof *listing->entries, compare_paths);
    return true;
}

bool listing_scan(Listing *listing, const char *source, const char *file_name, Meter *meter, Failure *failure)
{
    AUTO_CLOSE int top = open(source, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat status;
    if (top < 0 || fstat(top, &status) != 0)
        return fail(failure, errno, "cannot read %s", source);
    if (S_ISDIR(status.st_mode))
        return listing_add(listing, (ManifestEntry){.kind = ENTRY_FOLDER, .path = ""}, failure) &&
               scan_folder(&(Scan){listing, source, top, meter}, failure);
    if (!S_ISREG(status.st_mode))
        return fail(failure, 0, "%s is neither a folder nor a file", source);
    ManifestEntry entry = {.kind = ENTRY_FILE, .path = file_name};
    take_status(&entry, &status);
    return listing_add(listing, entry, failure);
}

/* Keeping */

/* A listing that is cut short lacks only some files. */
bool listing_save(const Listing *listing, const char *path, Failure *failure)
{
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    AUTO_BUFFER chunk = {0};
    for (size_t index = 0; index < listing->count; index++) {
        size_t field = message_begin(&chunk, SAVED_ENTRY);
        entry_encode(&chunk, &listing->entries[index]);
        message_end(&chunk, field);
        if (chunk.size < SAVE_CHUNK && index + 1 < listing->count)
            continue;
        if (file < 0 || !write_all(file, buffer_bytes(&chunk)))
            return fail(failure, errno, "cannot write %s", path);
        chunk.size = 0;
    }
    return true;
}

bool listing_load(Listing *listing, const char *path)
{
    AUTO_BUFFER saved = {0};
    if (!read_file(path, SSIZE_MAX, &saved, NULL))
        return false;
    MESSAGE_FOREACH(field, buffer_bytes(&saved), SAVED_ENTRY) {
        if (!listing_add(listing, entry_decode(field), NULL))
            return false;
    }
    return listing->count > 0;
}

/* Asking */

const char *listing_file_name(const Listing *listing)
{
    return listing->entries[0].kind == ENTRY_FILE ? listing->entries[0].path : NULL;
}

const ManifestEntry *listing_find(const Listing *listing, const char *path)
{
    return bsearch(&(ManifestEntry){.path = path}, listing->entries, listing->count, sizeof *listing->entries,
                   compare_paths);
}

uint64_t listing_fingerprint(const Listing *listing)
{
    uint64_t sum = 0;
    for (const ManifestEntry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        const int64_t facts[] = {entry->size, entry->modified, entry->mode & S_IXUSR};
        sum = dataset_checksum(sum, bytes_of_text(entry->path));
        if (entry->kind == ENTRY_FILE)
            sum = dataset_checksum(sum, (Bytes){(const uint8_t *)facts, sizeof facts});
        else
            sum = dataset_checksum(sum, bytes_of_text(entry->kind == ENTRY_LINK ? entry->content : ""));
    }
    return sum;
}

int64_t listing_size(const Listing *listing)
{
    int64_t size = 0;
    for (size_t index = 0; index < listing->count; index++) {
        if (__builtin_add_overflow(size, listing->entries[index].size, &size))
            return INT64_MAX;
    }
    return size;
}

int64_t listing_file_count(const Listing *listing)
{
    int64_t count = 0;
    for (size_t index = 0; index < listing->count; index++)
        count += listing->entries[index].kind == ENTRY_FILE;
    return count;
}

bool listing_is_public(const Listing *listing)
{
    for (const ManifestEntry *entry = listing->entries; entry < listing->entries + listing->count; entry++) {
        unsigned needed = entry->kind == ENTRY_FOLDER ? S_IROTH | S_IXOTH : S_IROTH;
        if ((entry->mode & needed) != needed)
            return false;
    }
    return true;
}
