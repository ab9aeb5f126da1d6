#include "package/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "wire/manifest.h"

enum {
    NANOSECONDS_PER_SECOND = 1000 * 1000 * 1000,
};

static bool enter_folder(Destination *destination, const char *name, GError **error)
{
    AUTO_CLOSE outer = g_steal_fd(&destination->parent);
    if (mkdirat(outer, name, 0777) == 0 || errno == EEXIST)
        destination->parent = openat(outer, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (destination->parent < 0 && errno == ENOTDIR) {
        return error_set(error, ERROR_CONFLICT,
                         "write %s: %s is a link or a file; move it, or choose another folder",
                         destination->path, name);
    }
    return destination->parent >= 0 || error_set_errno(error, errno, "write %s", destination->path);
}

Destination *destination_new(const char *folder, const char *path, GError **error)
{
    if (!entry_path_is_valid(path)) {
        error_set(error, ERROR_INVALID, "%s: the path is too long or too deep, or leaves its folder", path);
        return NULL;
    }
    g_autoptr(Destination) destination = g_new0(Destination, 1);
    destination->path = g_build_filename(folder, path, NULL);
    destination->name = g_path_get_basename(path);
    destination->temporary = g_strdup_printf(".stoker-get-%08x", g_random_int());
    destination->parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (destination->parent < 0) {
        error_set_errno(error, errno, "open %s", folder);
        return NULL;
    }
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    for (char **part = parts; part[1]; part++) {
        if (!enter_folder(destination, *part, error))
            return NULL;
    }
    return g_steal_pointer(&destination);
}

static void discard_temporary(const Destination *destination)
{
    (void)unlinkat(destination->parent, destination->temporary, 0);
}

void destination_free(Destination *destination)
{
    if (!destination)
        return;
    discard_temporary(destination);
    descriptor_close(&destination->parent);
    g_free(destination->path);
    g_free(destination->name);
    g_free(destination->temporary);
    g_free(destination);
}

int destination_begin_file(Destination *destination, GError **error)
{
    discard_temporary(destination);
    int file =
        openat(destination->parent, destination->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        error_set_errno(error, errno, "write %s", destination->path);
    return file;
}

static bool put_in_place(const Destination *destination)
{
    return renameat(destination->parent, destination->temporary, destination->parent, destination->name) == 0;
}

bool destination_finish_file(Destination *destination, int file, unsigned mode, int64_t modified,
                             GError **error)
{
    struct timespec times[] = {
        {.tv_nsec = UTIME_NOW},
        {.tv_sec = modified / NANOSECONDS_PER_SECOND, .tv_nsec = MAX(modified % NANOSECONDS_PER_SECOND, 0)},
    };
    /* Some file systems keep neither, and the contents matter more. */
    (void)fchmod(file, mode & 0777);
    (void)futimens(file, times);
    /* NFS reports a full disk only when a descriptor is closed. */
    return (close(dup(file)) == 0 && put_in_place(destination)) ||
           error_set_errno(error, errno, "write %s", destination->path);
}

bool destination_make_link(Destination *destination, const char *target, GError **error)
{
    discard_temporary(destination);
    return (symlinkat(target, destination->parent, destination->temporary) == 0 &&
            put_in_place(destination)) ||
           error_set_errno(error, errno, "write %s", destination->path);
}
