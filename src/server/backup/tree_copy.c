#include "server/backup/tree_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

static bool copy_file(const FTSENT *entry, const char *target, CopyTotals *totals, GError **error)
{
    if (access(target, F_OK) == 0)
        return true;
    AUTO_CLOSE source = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return errno == ENOENT || error_set_errno(error, errno, "read %s", entry->fts_path);
    const struct stat *status = entry->fts_statp;
    g_autofree char *draft = g_strconcat(target, ".partial", NULL);
    (void)unlink(draft);
    AUTO_CLOSE copy = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status->st_mode & ACCESSPERMS);
    if (copy < 0 || !descriptor_copy(source, copy, status->st_size) ||
        futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}) < 0 ||
        rename(draft, target) < 0) {
        error_set_errno(error, errno, "copy %s to %s", entry->fts_path, target);
        (void)unlink(draft);
        return false;
    }
    totals->files++;
    totals->size += status->st_size;
    return true;
}

static bool copy_entry(const FTSENT *entry, const char *target, CopyTotals *totals, GError **error)
{
    switch (entry->fts_info) {
    case FTS_D:
        return folder_make(target, error);
    case FTS_F:
        return copy_file(entry, target, totals, error);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return entry->fts_errno == ENOENT ||
               error_set_errno(error, entry->fts_errno, "read %s", entry->fts_path);
    default:
        return true;
    }
}

bool tree_copy(const char *source, const char *target, CopyFilter is_wanted, CopyTotals *totals,
               GError **error)
{
    g_autoptr(FTS) walk =
        fts_open((char *[]){(char *)source, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return error_set_errno(error, errno, "read %s", source);
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        g_autofree char *path = g_strconcat(target, entry->fts_path + strlen(source), NULL);
        if (is_wanted && !is_wanted(entry->fts_name, entry->fts_level))
            (void)fts_set(walk, entry, FTS_SKIP);
        else if (!copy_entry(entry, path, totals, error))
            return false;
    }
    return errno == 0 || error_set_errno(error, errno, "read %s", source);
}

bool tree_sync(const char *folder, GError **error)
{
    AUTO_CLOSE opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (opened >= 0 && syncfs(opened) == 0) || error_set_errno(error, errno, "sync %s", folder);
}
