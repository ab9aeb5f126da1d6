/* One owner's packages on disk: a folder of blobs and manifests (wire/manifest.h), named by their hashes.
 *
 * A name appears only when its contents are checked and synced. All here blocks, so it runs on workers, and
 * the caller sees to it that nothing is being added during blobs_collect(). */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "wire/manifest.h"

typedef struct PackageLimits {
    int64_t size;
    int64_t files;
} PackageLimits;

/* Makes it durably, unless it is there. */
bool blobs_make_folder(const char *folder, GError **error);
/* Returns the hashes of the blobs that the package still lacks. If there are none, it is stored as `id`. */
GPtrArray *blobs_add_package(const char *folder, const char *id, Bytes manifest, PackageLimits limits,
                             GError **error);
/* ERROR_PACKAGE_MISSING unless the package is stored. */
bool blobs_require_package(const char *folder, const char *id, GError **error);
/* The names of all that a package consists of, each once, with its manifest last. */
GPtrArray *blobs_of_package(const char *folder, const char *id, GError **error);

/* Removes all but the packages in `kept` and their blobs. Adds to the two totals. */
bool blobs_collect(const char *folder, const GPtrArray *kept, int64_t *packages, int64_t *bytes,
                   GError **error);
