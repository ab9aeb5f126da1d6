#include "runner/task/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"

/* FICLONE, from the kernel's headers, which musl does not ship. */
#define SHARE_EXTENTS _IOW(0x94, 9, int)

enum {
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
    COPY_STEP = 1 << 30,
};

/* Each is tried until it first fails. Hard links are not among them: a write would reach the blob. */
typedef enum CopyMethod {
    COPY_BY_REFLINK,
    COPY_BY_RANGE,
    COPY_BY_SENDFILE,
} CopyMethod;

typedef struct Layout {
    int blobs;
    int folder;
    CopyMethod method;
} Layout;

static bool copy_contents(Layout *layout, int blob, int file, int64_t size)
{
    if (layout->method == COPY_BY_REFLINK) {
        if (ioctl(file, SHARE_EXTENTS, blob) == 0)
            return true;
        layout->method = COPY_BY_RANGE;
    }
    while (size > 0) {
        bool by_range = layout->method == COPY_BY_RANGE;
        ssize_t count = by_range ? copy_file_range(blob, NULL, file, NULL, COPY_STEP, 0)
                                 : sendfile(file, blob, NULL, COPY_STEP);
        if (count > 0)
            size -= count;
        else if (by_range)
            layout->method = COPY_BY_SENDFILE;
        else
            return false;
    }
    return true;
}

static bool copy_file(Layout *layout, const ManifestEntry *entry, Failure *failure)
{
    AUTO_CLOSE int blob = openat(layout->blobs, entry->content, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (blob < 0 || fstat(blob, &status) != 0)
        return fail(failure, errno, "cannot read the stored copy of %s", entry->path);
    if (status.st_size != entry->size)
        return fail(failure, 0, "the stored copy of %s, %s, is damaged", entry->path, entry->content);
    AUTO_CLOSE int file =
        openat(layout->folder, entry->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->mode);
    if (file < 0 || !copy_contents(layout, blob, file, entry->size) || close(descriptor_take(&file)) != 0)
        return fail(failure, errno, "cannot write %s", entry->path);
    return true;
}

static bool create_entry(Layout *layout, const ManifestEntry *entry, Failure *failure)
{
    if (entry->kind == ENTRY_FILE)
        return copy_file(layout, entry, failure);
    int result = entry->kind == ENTRY_FOLDER ? mkdirat(layout->folder, entry->path, entry->mode | S_IRWXU)
                                             : symlinkat(entry->content, layout->folder, entry->path);
    return result == 0 || fail(failure, errno, "cannot create %s", entry->path);
}

bool entry_restore_time(int folder, const char *path, const ManifestEntry *entry)
{
    struct timespec modified = {entry->modified / NANOSECONDS_PER_SECOND,
                                entry->modified % NANOSECONDS_PER_SECOND};
    if (modified.tv_nsec < 0) {
        modified.tv_sec--;
        modified.tv_nsec += NANOSECONDS_PER_SECOND;
    }
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, modified};
    return utimensat(folder, path, times, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool restore_time(const Layout *layout, const ManifestEntry *entry, Failure *failure)
{
    return entry_restore_time(layout->folder, entry->path, entry) ||
           fail(failure, errno, "cannot set the time of %s", entry->path);
}

static bool lay_out(const Manifest *manifest, const char *blobs_path, const char *path, Failure *failure)
{
    AUTO_CLOSE int blobs = open(blobs_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_CLOSE int folder = blobs < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return fail(failure, errno, "cannot open %s", blobs < 0 ? blobs_path : path);
    Layout layout = {blobs, folder, COPY_BY_REFLINK};
    bool sound = true;
    mode_t mask = umask(0);
    for (size_t index = 0; sound && index < manifest->count; index++)
        sound = create_entry(&layout, &manifest->entries[index], failure);
    (void)umask(mask);
    /* Afterwards, since filling a folder changes its time. */
    for (size_t index = 0; sound && index < manifest->count; index++)
        sound = restore_time(&layout, &manifest->entries[index], failure);
    return sound;
}

static bool move_into_place(const char *partial, const char *path, Failure *failure)
{
    return rename(partial, path) == 0 || fail(failure, errno, "cannot create %s", path);
}

bool unpack_package(const char *blobs, const char *package, const char *path, Failure *failure)
{
    AUTO_FREE char *manifest_path = text_format("%s/%s" MANIFEST_SUFFIX, blobs, package);
    AUTO_BUFFER bytes = {0};
    if (!read_file(manifest_path, MANIFEST_SIZE_LIMIT, &bytes, failure))
        return false;
    AUTO_MANIFEST manifest = {0};
    const char *fault = manifest_read(buffer_bytes(&bytes), &manifest);
    if (fault)
        return fail(failure, 0, "cannot use the package %s: %s", manifest_path, fault);
    AUTO_FREE char *partial = text_format("%s" UNPACKING_SUFFIX, path);
    if (remove_tree(partial, NULL, failure) && make_folders(partial, 0777, failure) &&
        lay_out(&manifest, blobs, partial, failure) && move_into_place(partial, path, failure))
        return true;
    (void)remove_tree(partial, NULL, NULL);
    return false;
}
