/* Reads the entries of a tar, tar.gz or zip file in order. The only user of libarchive. Whatever is
 * damaged or cut short is ERROR_INVALID. */
#pragma once

#include "package/listing.h"

typedef struct ArchiveReader ArchiveReader;

/* Unchecked, as the archive states it. Valid until the next entry is read. */
typedef struct ArchiveEntry {
    ManifestEntry entry; /* its kind is 0 for a device, FIFO or socket */
    const char *same_as; /* a hard link's target, or NULL */
} ArchiveEntry;

ArchiveReader *archive_reader_open(const char *path, GError **error);
void archive_reader_free(ArchiveReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_reader_free)

/* Past the last entry, the path is NULL. */
bool archive_reader_next(ArchiveReader *reader, ArchiveEntry *ret_entry, GError **error);
/* Gives the sink the present file's contents: exactly the size that its entry stated. */
bool archive_reader_read(ArchiveReader *reader, PackageSink sink, void *data, GError **error);
/* How many bytes of the file have been read, and how many it has. */
int64_t archive_reader_offset(const ArchiveReader *reader);
int64_t archive_reader_size(const ArchiveReader *reader);
