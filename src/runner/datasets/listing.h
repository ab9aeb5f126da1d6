/* All that a dataset holds, sorted by path. The first entry is its top folder, with an empty path; a dataset
 * that is one file has only that, under its name. */
#pragma once

#include <sys/stat.h>

#include "runner/datasets/meter.h"
#include "wire/manifest.h"

/* It owns its entries' strings. */
typedef struct Listing {
    ManifestEntry *entries;
    size_t count;
    size_t capacity;
} Listing;

#define AUTO_LISTING __attribute__((cleanup(listing_clear))) Listing

bool listing_add(Listing *listing, ManifestEntry entry, Failure *failure);
void listing_clear(Listing *listing);
/* Of a folder or a file. No link is followed but `source` itself, and special files are left out. A file is
 * listed as `file_name`. ESTALE means that something went away meanwhile. */
bool listing_scan(Listing *listing, const char *source, const char *file_name, Meter *meter,
                  Failure *failure);
bool listing_save(const Listing *listing, const char *path, Failure *failure);
bool listing_load(Listing *listing, const char *path);

/* NULL for a folder. */
const char *listing_file_name(const Listing *listing);
const ManifestEntry *listing_find(const Listing *listing, const char *path);
/* Of the paths, the files' sizes, times and execute bits, and the links' targets. */
uint64_t listing_fingerprint(const Listing *listing);
int64_t listing_size(const Listing *listing);
int64_t listing_file_count(const Listing *listing);
/* Whether every user may read all of it. */
bool listing_is_public(const Listing *listing);

/* Whether the file that was listed has that status, in the source or, with times to the second, in a copy. */
bool entry_is_unchanged(const ManifestEntry *entry, const struct stat *status);
bool entry_is_copied(const ManifestEntry *entry, const struct stat *status);
