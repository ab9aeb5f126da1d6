/* The archives that layers and engines' images are. Names are bytes. */
#pragma once

#include "image/spool.h"

typedef struct TarWriter TarWriter;

TarWriter *tar_writer_new(Sink sink, void *data, GError **error);
void tar_writer_free(TarWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TarWriter, tar_writer_free)

/* `item` is a message with ChangeField (wire/changes.h). */
bool tar_begin_entry(TarWriter *writer, Bytes item, GError **error);
bool tar_begin_file(TarWriter *writer, const char *path, int64_t size, GError **error);
/* A Sink for the contents of the entry that was begun last. */
bool tar_write(void *data, Bytes piece, GError **error);
bool tar_finish(TarWriter *writer, GError **error);

/* `path` has no "./" or "/" before it and no "/" after it. `contents` is where a regular file lies in an
 * archive that is not compressed; for any other entry its size is -1. */
typedef bool (*TarVisitor)(void *data, const char *path, Region contents, GError **error);
/* The archive may be compressed with gzip or zstd. */
bool tar_walk(const Spool *spool, TarVisitor visit, void *data, GError **error);
