/* What a folder or an archive holds, on its way to becoming a manifest. */
#pragma once

#include <sys/stat.h>

#include "package/package.h"
#include "wire/manifest.h"

/* Changes whenever a file's contents do. Times are nanoseconds since 1970. */
typedef struct FileStamp {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t modified;
    int64_t changed;
} FileStamp;

typedef struct Item {
    ManifestEntry entry;
    FileStamp stamp;  /* of a folder's file */
    int64_t position; /* which of an archive's entries has the contents */
} Item;

typedef struct Listing {
    char *origin; /* the folder or archive; absolute */
    PackageOptions options;
    GArray *items;
    GStringChunk *texts;
    int64_t size;
    bool is_partial; /* listing stopped early, beyond a limit */
    GPtrArray *warnings;
    size_t warning_count; /* including those that were not kept */
} Listing;

int64_t nanoseconds_of(struct timespec time);
FileStamp file_stamp_of(const struct stat *status);

void listing_init(Listing *listing, const char *origin, const PackageOptions *options);
void listing_clear(Listing *listing);

Item *listing_item(const Listing *listing, size_t index);
/* A copy that lives as long as the listing. */
const char *listing_keep_text(Listing *listing, const char *text);
/* Copies the item's strings. The result is valid until the listing next changes. */
Item *listing_add(Listing *listing, Item item);
/* Keeps the first few. Control characters in the text are escaped. */
void listing_warn(Listing *listing, const char *format, ...) G_GNUC_PRINTF(2, 3);
void listing_report(const Listing *listing, PackagePhase phase, int64_t done, int64_t total);

/* Sorts by path. Of items with one path, the last to be added stays. */
void listing_sort(Listing *listing);
/* These need a sorted listing. */
const Item *listing_find(const Listing *listing, const char *path);
/* Whether a folder ("" for the top) has requirements.txt, setup.py or pyproject.toml. */
bool listing_has_python_files(const Listing *listing, const char *folder);
/* Whether following the link, and the links on its way, leads out of the package. */
bool listing_link_escapes(const Listing *listing, const Item *link);
