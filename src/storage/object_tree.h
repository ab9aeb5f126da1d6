/* The objects at an address, as the files and folders of a dataset. Errors are those of storage/bucket.h. */
#pragma once

#include "storage/bucket.h"
#include "wire/manifest.h"

typedef struct ObjectTree {
    /* Of ManifestEntry, as FETCH_ENTRY (wire/dataset.h) has them. A store keeps times to the second, so a
     * file's nanoseconds are made from its ETag. */
    GArray *entries;
    GStringChunk *paths;
    char *prefix; /* with an entry's path, its key */
} ObjectTree;

/* Of all below the address that the bucket was opened by, or else of the one object that it names. The tree
 * starts as all zeros, and is to be cleared in any case. */
bool object_tree_list(Bucket *bucket, ObjectTree *tree, GError **error);
void object_tree_clear(ObjectTree *tree);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ObjectTree, object_tree_clear)

/* Appends a part of a file. ERROR_CONFLICT means that the object is no longer the one that was listed. */
bool object_tree_read(Bucket *bucket, const ObjectTree *tree, const ManifestEntry *file, int64_t offset,
                      size_t size, Buffer *content, GError **error);
