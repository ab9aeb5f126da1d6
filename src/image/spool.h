/* A file without a name, in $TMPDIR or /var/tmp, which holds what is on its way. It goes with the process. */
#pragma once

#include <sodium.h>

#include "base/error.h"
#include "wire/buffer.h"

#define DIGEST_PREFIX "sha256:"

typedef bool (*Sink)(void *data, Bytes piece, GError **error);

/* A part of a file. */
typedef struct Region {
    int file;
    int64_t offset;
    int64_t size;
} Region;

typedef struct Spool {
    Region whole;
    int64_t limit;
} Spool;

Spool *spool_new(int64_t limit, GError **error);
void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

/* A Sink. Past the limit it is ERROR_TOO_LARGE. */
bool spool_write(void *data, Bytes piece, GError **error);
/* That error, if `size` is past `limit`. */
bool spool_check_size(int64_t size, int64_t limit, GError **error);

bool region_read(Region region, Sink sink, void *data, GError **error);
/* A Sink for a Buffer, which refuses more than a document can need. */
bool document_append(void *buffer, Bytes piece, GError **error);

/* Each is DIGEST_PREFIX and the hash, to be freed. */
char *region_digest(Region region, GError **error);
char *digest_finish(crypto_hash_sha256_state *state);
char *digest_of(Bytes bytes);
/* Only such a text may become part of an address. */
bool digest_is_valid(const char *text);
