/* Many blobs in one stream. Each is the line "NAME SIZE", then that many bytes. A name is a hash, for a
 * manifest with MANIFEST_SUFFIX. */
#pragma once

#include "wire/manifest.h"

enum {
    BLOB_NAME_SIZE = HASH_TEXT_LENGTH + sizeof MANIFEST_SUFFIX,
    BUNDLE_HEADER_SIZE = BLOB_NAME_SIZE + 22,
};

typedef enum BundleToken {
    BUNDLE_NEED_MORE,
    BUNDLE_BLOB_BEGINS, /* `name` and `remaining` are set */
    BUNDLE_CONTENT,
    BUNDLE_BLOB_ENDS,
    BUNDLE_MALFORMED,
} BundleToken;

/* Starts as all zeros. */
typedef struct BundleReader {
    char header[BUNDLE_HEADER_SIZE];
    size_t header_length;
    char name[BLOB_NAME_SIZE];
    int64_t remaining;
    bool in_blob;
} BundleReader;

bool blob_name_is_valid(const char *name);
void bundle_append_header(Buffer *bundle, const char *name, int64_t size);
/* Moves `input` past the next token. */
BundleToken bundle_next(BundleReader *reader, Bytes *input, Bytes *ret_content);
bool bundle_is_between_blobs(const BundleReader *reader);
