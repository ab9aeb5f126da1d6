/* Writes files' contents as a bundle, in large pieces. A blob's last bytes are held back until its hash has
 * been checked, so that the sink never gets the whole of a wrong one. */
#pragma once

#include "base/hash.h"
#include "package/listing.h"

typedef struct BundleWriter {
    Hasher hasher;
    const Listing *listing;
    PackageSink sink;
    void *data;
    Buffer pending;
    int64_t done;
    int64_t total;
} BundleWriter;

void bundle_writer_clear(BundleWriter *writer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BundleWriter, bundle_writer_clear)

bool bundle_writer_begin_blob(BundleWriter *writer, const Item *item, GError **error);
/* A PackageSink. */
bool bundle_writer_add(void *writer, Bytes contents, GError **error);
/* ERROR_BUSY unless what was added has the item's hash. */
bool bundle_writer_end_blob(BundleWriter *writer, const Item *item, GError **error);
bool bundle_writer_flush(BundleWriter *writer, GError **error);

/* Sets ERROR_BUSY and returns false. */
bool report_changed(const char *path, GError **error);
