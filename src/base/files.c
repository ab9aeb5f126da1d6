#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "wire/descriptor.h"

enum {
    ZFS_MAGIC = 0x2fc12fc1,
};

void descriptor_close(int *descriptor)
{
    int saved = errno;
    if (*descriptor >= 0)
        (void)close(*descriptor);
    *descriptor = -1;
    errno = saved;
}

bool descriptor_copy(int source, int target, off_t size)
{
    ssize_t count = 0;
    while (size > 0 && (count = sendfile(target, source, NULL, (size_t)MIN(size, G_MAXINT))) > 0)
        size -= count;
    return count >= 0;
}

static bool read_to_end(const char *path, size_t limit, GString *contents, GError **error)
{
    AUTO_CLOSE file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_set_errno(error, errno, "read %s", path);
    for (;;) {
        char block[32 * 1024];
        ssize_t count = read(file, block, sizeof block);
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return error_set_errno(error, errno, "read %s", path);
        g_string_append_len(contents, block, MAX(count, 0));
        if (contents->len > limit)
            return error_set(error, ERROR_TOO_LARGE, "%s is larger than the limit of %zu KiB", path,
                             limit / 1024);
    }
}

GString *file_read(const char *path, size_t limit, GError **error)
{
    g_autoptr(GString) contents = g_string_new(NULL);
    return read_to_end(path, limit, contents, error) ? g_steal_pointer(&contents) : NULL;
}

bool file_replace(const char *path, const void *data, size_t size, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    AUTO_CLOSE file = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return error_set_errno(error, errno, "write %s", path);
    if (!write_all(file, (Bytes){data, size}) || fdatasync(file) < 0 || rename(temporary, path) < 0) {
        error_set_errno(error, errno, "write %s", path);
        (void)unlink(temporary);
        return false;
    }
    g_autofree char *folder = g_path_get_dirname(path);
    return folder_sync(folder, error);
}

bool folder_make(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0700) == 0 || error_set_errno(error, errno, "create %s", path);
}

bool folder_sync(const char *path, GError **error)
{
    AUTO_CLOSE folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some network file systems cannot sync a folder, and have no need to. */
    if (folder < 0 || (fsync(folder) < 0 && errno != EINVAL))
        return error_set_errno(error, errno, "sync %s", path);
    return true;
}

bool path_is_on_local_disk(const char *path)
{
    static const unsigned local_kinds[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
                                           F2FS_SUPER_MAGIC, TMPFS_MAGIC,     OVERLAYFS_SUPER_MAGIC,
                                           ZFS_MAGIC};
    struct statfs status;
    if (statfs(path, &status) < 0)
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(local_kinds); index++) {
        if ((unsigned)status.f_type == local_kinds[index])
            return true;
    }
    return false;
}

bool path_is_within(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && (path[strlen(folder)] == '/' || path[strlen(folder)] == '\0');
}
