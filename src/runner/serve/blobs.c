/* A node's folder of blobs. A blob appears under its name only when it is whole. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/system/files.h"
#include "wire/bundle.h"
#include "wire/message.h"

typedef struct BlobWriter {
    const char *folder;
    BundleReader bundle;
    char *temporary; /* the path of the blob being written, or NULL */
    int file;
} BlobWriter;

bool find_missing_blobs(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    char name[BLOB_NAME_SIZE + 1];
    while (fgets(name, sizeof name, stdin)) {
        name[strcspn(name, "\n")] = '\0';
        if (!blob_name_is_valid(name))
            return fail(failure, EINVAL, "'%s' is not the name of a blob", name);
        AUTO_FREE char *path = path_join(message_text(request, REQUEST_PATH), name);
        if (access(path, F_OK) != 0 && puts(name) == EOF)
            break;
    }
    if (fflush(stdout) != 0 || ferror(stdout) || ferror(stdin))
        return fail(failure, errno, "cannot exchange the names of blobs");
    return true;
}

static bool fail_to_store(const BlobWriter *writer, Failure *failure)
{
    return fail(failure, errno, "cannot store a blob in %s", writer->folder);
}

static bool begin_blob(BlobWriter *writer, Failure *failure)
{
    writer->temporary = path_join(writer->folder, ".incoming-XXXXXX");
    writer->file = mkostemp(writer->temporary, O_CLOEXEC);
    if (writer->file >= 0)
        return true;
    memory_clear(&writer->temporary);
    return fail_to_store(writer, failure);
}

static bool finish_blob(BlobWriter *writer, Failure *failure)
{
    /* A manifest says that its package is whole, so all before it must be on the disk first. */
    bool is_manifest = !hash_is_valid(writer->bundle.name);
    if (is_manifest && syncfs(writer->file) != 0)
        return fail_to_store(writer, failure);
    AUTO_FREE char *path = path_join(writer->folder, writer->bundle.name);
    if (close(descriptor_take(&writer->file)) != 0 || rename(writer->temporary, path) != 0)
        return fail_to_store(writer, failure);
    memory_clear(&writer->temporary);
    return true;
}

static bool store_piece(BlobWriter *writer, Bytes input, Failure *failure)
{
    for (bool stored = true; stored;) {
        Bytes content = {0};
        switch (bundle_next(&writer->bundle, &input, &content)) {
        case BUNDLE_NEED_MORE:
            return true;
        case BUNDLE_MALFORMED:
            return fail(failure, EINVAL, "the bundle of blobs is malformed");
        case BUNDLE_BLOB_BEGINS:
            stored = begin_blob(writer, failure);
            break;
        case BUNDLE_CONTENT:
            stored = write_all(writer->file, content) || fail_to_store(writer, failure);
            break;
        case BUNDLE_BLOB_ENDS:
            stored = finish_blob(writer, failure);
            break;
        }
    }
    return false;
}

static bool store_input(BlobWriter *writer, Failure *failure)
{
    uint8_t piece[LINK_CHUNK];
    ssize_t count;
    while ((count = read(STDIN_FILENO, piece, sizeof piece)) > 0)
        if (!store_piece(writer, (Bytes){piece, (size_t)count}, failure))
            return false;
    if (count < 0)
        return fail(failure, errno, "cannot receive blobs");
    return bundle_is_between_blobs(&writer->bundle) || fail(failure, EINVAL, "the bundle ends inside a blob");
}

bool store_blobs(Bytes request, Buffer *reply, Failure *failure)
{
    (void)reply;
    BlobWriter writer = {.folder = message_text(request, REQUEST_PATH), .file = -1};
    bool stored = make_folders(writer.folder, PRIVATE_FOLDER_MODE, failure) && store_input(&writer, failure);
    descriptor_clear(&writer.file);
    if (writer.temporary)
        (void)unlink(writer.temporary);
    free(writer.temporary);
    return stored;
}
