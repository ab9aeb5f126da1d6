/* Finding and reading objects. Errors are those of storage/bucket.h. */
#pragma once

#include "storage/bucket.h"

typedef struct ObjectEntry {
    const char *key;
    int64_t size;
    int64_t modified;    /* nanoseconds since 1970 */
    const char *version; /* its ETag, or NULL */
} ObjectEntry;

typedef bool (*ObjectVisitor)(void *data, const ObjectEntry *entry, GError **error);

/* Visits each object whose key begins with `prefix`, a page at a time. */
bool objects_list(Bucket *bucket, const char *prefix, ObjectVisitor visit, void *data, GError **error);
/* Asks whether the bucket exists and the key is right. A key that may not list it passes. */
bool objects_check_access(Bucket *bucket, GError **error);

bool object_read(Bucket *bucket, const char *key, StorageSink sink, void *data, GError **error);
/* A store gives no reason for refusing this. */
bool object_measure(Bucket *bucket, const char *key, int64_t *ret_size, GError **error);
/* Whether it is known to have been written with this stamp (storage/writer.h). */
bool object_has_stamp(Bucket *bucket, const char *key, const char *stamp);
