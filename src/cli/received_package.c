#include "cli/received_package.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "package/archive_layout.h"
#include "package/archive_reader.h"
#include "package/destination.h"
#include "wire/descriptor.h"

enum {
    BLOCK_SIZE = 64 * 1024,
    ENTRY_OVERHEAD = 2048, /* what a tar file may add to each */
};

static bool refuse_size(const json_t *limits, GError **error)
{
    g_autofree char *shown = size_format(json_get_number(limits, "package_size"));
    return error_set(error, ERROR_TOO_LARGE,
                     "it is larger than the limit of %s; leave data out of it, or raise packages.max_size",
                     shown);
}

static bool read_upload(void *bytes, size_t size, GError **error)
{
    return fread(bytes, 1, size, stdin) == size || error_set(error, ERROR_FAILED, "the upload was cut short");
}

static bool write_piece(void *file, Bytes piece, GError **error)
{
    return write_all(*(int *)file, piece) || error_set_errno(error, errno, "write to %s", g_get_tmp_dir());
}

bool package_receive(FetchedPackage *fetched, const json_t *limits, GError **error)
{
    if (!fetched_package_begin(fetched, error))
        return false;
    AUTO_CLOSE file = open(fetched->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return error_set_errno(error, errno, "write to %s", g_get_tmp_dir());
    int64_t room =
        json_get_number(limits, "package_size") + json_get_number(limits, "package_files") * ENTRY_OVERHEAD;
    for (uint8_t block[BLOCK_SIZE]; read_upload(block, sizeof(uint32_t), error);) {
        size_t left = number_decode(block, sizeof(uint32_t));
        if (left == 0)
            return true;
        if ((room -= (int64_t)left) < 0)
            return refuse_size(limits, error);
        for (size_t size = 0; (size = MIN(left, sizeof block)) > 0; left -= size) {
            if (!read_upload(block, size, error) || !write_piece(&file, (Bytes){block, size}, error))
                return false;
        }
    }
    return false;
}

static bool unpack_entry(ArchiveReader *reader, const ArchiveEntry *found, const char *folder, GError **error)
{
    g_autofree char *path = archive_path_clean(found->entry.path, error);
    if (!path || found->entry.kind == ENTRY_FOLDER || path_is_of_git(path))
        return path != NULL;
    if (found->entry.kind != ENTRY_FILE || found->same_as)
        return refuse_entry(path, "is no plain file, as all of a folder's must be", error);
    g_autoptr(Destination) destination = destination_new(folder, path, error);
    AUTO_CLOSE file = destination ? destination_begin_file(destination, error) : -1;
    return file >= 0 && archive_reader_read(reader, write_piece, &file, error) &&
           destination_finish_file(destination, file, found->entry.mode & S_IXUSR ? 0755 : 0644,
                                   found->entry.modified, error);
}

bool package_unpack_received(FetchedPackage *fetched, const json_t *limits, GError **error)
{
    g_autoptr(ArchiveReader) reader = archive_reader_open(fetched->path, error);
    if (!reader)
        return false;
    (void)remove(fetched->path);
    if (!folder_make(fetched->path, error))
        return false;
    int64_t room = json_get_number(limits, "package_size");
    int64_t count_limit = json_get_number(limits, "package_files");
    ArchiveEntry found;
    for (int64_t count = 0; archive_reader_next(reader, &found, error); count++) {
        if (!found.entry.path)
            return true;
        if (count == count_limit)
            return error_set(error, ERROR_TOO_LARGE,
                             "it has more than the limit of %" PRId64
                             " files; leave some out, or raise packages.max_files",
                             count_limit);
        if (found.entry.size > room)
            return refuse_size(limits, error);
        room -= MAX(found.entry.size, 0);
        if (!unpack_entry(reader, &found, fetched->path, error))
            return false;
    }
    return false;
}
