/* The two kinds of thing that a package is made from. */
#pragma once

#include "package/bundle_writer.h"

typedef struct SourceKind {
    /* Fills the listing from its origin: sorted, hashed and within the limits. */
    bool (*scan)(Listing *listing, GError **error);
    /* Writes the blobs of these items, in any order. */
    bool (*send)(const Listing *listing, GPtrArray *items, BundleWriter *writer, GError **error);
} SourceKind;

struct PackageSource {
    const SourceKind *kind;
    Listing listing;
};

extern const SourceKind folder_source;
extern const SourceKind archive_source;
/* One file as it is. Once scanned, the origin is its folder. */
extern const SourceKind file_source;
