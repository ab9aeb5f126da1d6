/* A package as one file, to be kept elsewhere. */
#pragma once

#include "package/package.h"

/* The name of its folder or archive with the start of its id, as in project_1f2e3d4c5b6a7980.tar.gz. */
char *package_archive_name(const Package *package);
/* Streams an archive as it is, and a folder as a tar.gz with one top folder. ERROR_BUSY means that a file has
 * changed since the scan. */
bool package_write_archive(const Package *package, PackageSink sink, void *data, GError **error);

struct archive;
/* Writes the header of an entry below the folder `top`. */
bool archive_add_entry(struct archive *archive, const char *top, const ManifestEntry *entry);
