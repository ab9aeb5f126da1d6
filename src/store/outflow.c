#include "store/outflow.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "wire/bundle.h"

struct Outflow {
    char *folder;
    char **names;
    size_t next;
    int file;
    size_t remaining; /* in `file` */
};

Outflow *outflow_new(const char *folder, char **names)
{
    Outflow *outflow = g_new(Outflow, 1);
    *outflow = (Outflow){.folder = g_strdup(folder), .names = names, .file = -1};
    return outflow;
}

void outflow_free(Outflow *outflow)
{
    descriptor_close(&outflow->file);
    g_strfreev(outflow->names);
    g_free(outflow->folder);
    g_free(outflow);
}

static bool begin_blob(Outflow *outflow, Buffer *piece, GError **error)
{
    const char *name = outflow->names[outflow->next++];
    if (!blob_name_is_valid(name))
        return error_set(error, ERROR_INVALID, "a node asked for something that is not a blob");
    g_autofree char *path = g_build_filename(outflow->folder, name, NULL);
    descriptor_close(&outflow->file);
    outflow->file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (outflow->file < 0 || fstat(outflow->file, &status) < 0)
        return error_set_errno(error, errno, "read %s", path);
    outflow->remaining = (size_t)status.st_size;
    bundle_append_header(piece, name, status.st_size);
    return true;
}

static bool read_content(Outflow *outflow, size_t size, Buffer *piece, GError **error)
{
    ssize_t count = read(outflow->file, buffer_reserve(piece, size), size);
    if (count <= 0)
        return error_set_errno(error, count < 0 ? errno : EIO, "read a blob in %s", outflow->folder);
    buffer_commit(piece, (size_t)count);
    outflow->remaining -= (size_t)count;
    return true;
}

bool outflow_read(Outflow *outflow, size_t size, Buffer *piece, GError **error)
{
    bool sound = true;
    while (sound && piece->size < size && (outflow->remaining > 0 || outflow->names[outflow->next])) {
        if (outflow->remaining == 0)
            sound = begin_blob(outflow, piece, error);
        else
            sound = read_content(outflow, MIN(outflow->remaining, size - piece->size), piece, error);
    }
    return sound;
}
