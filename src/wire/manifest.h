/* A package's manifest: a message with one entry for each file, folder and link, sorted by path.
 *
 * A file's contents are the blob named by their hash. The manifest is stored beside the blobs, under its own
 * hash and MANIFEST_SUFFIX, and always last: where it exists, the package is whole. */
#pragma once

#include "wire/buffer.h"

#define MANIFEST_SUFFIX ".package"
/* Of a copy's folder, until all of the package is in it. */
#define UNPACKING_SUFFIX ".partial"

enum {
    MANIFEST_FORMAT = 1,
    MANIFEST_SIZE_LIMIT = 256 * 1024 * 1024,
    HASH_TEXT_LENGTH = 64, /* BLAKE2b-256 in lower-case hexadecimal */
    ENTRY_PATH_LIMIT = 2048,
    ENTRY_DEPTH_LIMIT = 100,
};

typedef enum ManifestField {
    MANIFEST_VERSION = 1,
    MANIFEST_ENTRY = 2,
} ManifestField;

typedef enum EntryField {
    ENTRY_KIND = 1,
    ENTRY_PATH = 2,
    ENTRY_MODE = 3,
    ENTRY_SIZE = 4,
    ENTRY_MODIFIED = 5,
    ENTRY_CONTENT = 6,
    ENTRY_INODE = 7, /* in a listing, never in a manifest */
} EntryField;

typedef enum EntryKind {
    ENTRY_FILE = 1,
    ENTRY_FOLDER = 2,
    ENTRY_LINK = 3,
} EntryKind;

typedef struct ManifestEntry {
    EntryKind kind;
    unsigned mode;
    const char *path;
    int64_t size;
    int64_t modified;    /* nanoseconds since 1970 */
    const char *content; /* a file's hash, a link's target */
    int64_t inode;
} ManifestEntry;

/* Its strings point into the bytes that it was read from. */
typedef struct Manifest {
    ManifestEntry *entries;
    size_t count;
} Manifest;

#define AUTO_MANIFEST __attribute__((cleanup(manifest_clear))) Manifest

bool hash_is_valid(const char *text);
/* True for a relative path within the limits above, with no empty, "." or ".." part. */
bool entry_path_is_valid(const char *path);

void entry_encode(Buffer *message, const ManifestEntry *entry);
ManifestEntry entry_decode(Bytes message);

/* Returns NULL, or what is wrong. Laying out a manifest that passes writes nothing outside its folder, since
 * every entry's parent is a folder of the same manifest. */
const char *manifest_read(Bytes bytes, Manifest *ret_manifest);
const ManifestEntry *manifest_find(const Manifest *manifest, const char *path);
void manifest_clear(Manifest *manifest);
