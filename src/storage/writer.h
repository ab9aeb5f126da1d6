/* Writing an object from a stream, with one part of it in memory at a time. The object appears only once it
 * is whole. Errors are those of storage/bucket.h. */
#pragma once

#include "storage/bucket.h"

#define STAMP_HEADER "x-amz-meta-stoker-stamp"

enum {
    OBJECT_PART_SIZE = 16 * 1024 * 1024, /* unless the object would have too many */
};

typedef struct ObjectWriter ObjectWriter;

/* `size` is about the most that will be written. `stamp` is a word that stands for the content, and is stored
 * with it. Nothing is sent yet. */
ObjectWriter *object_writer_new(Bucket *bucket, const char *key, int64_t size, const char *stamp);
/* Removes the parts of an object that was not finished. */
void object_writer_free(ObjectWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectWriter, object_writer_free)

bool object_writer_add(ObjectWriter *writer, Bytes piece, GError **error);
bool object_writer_finish(ObjectWriter *writer, GError **error);

/* Removes the parts that a killed writer left for this key, if the store allows it. */
void object_remove_parts(Bucket *bucket, const char *key);
