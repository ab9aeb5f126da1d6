/* What keeps a collection of unused blobs apart from their use. Each owner has its own, so no user waits for
 * another's upload or collection. */
#pragma once

#include "loop/waiters.h"
#include "server/context.h"

typedef struct BlobUse {
    unsigned holders; /* requests that are adding or adopting some; a collection begins only without any */
    bool is_collecting;
    bool is_clearing_sites; /* what a job sends there now could be removed before it is unpacked */
    Waiters senders;        /* wait for that to end */
} BlobUse;

/* It lasts as long as the server. */
BlobUse *blob_use_of(const Server *server, int64_t owner);

/* NULL, with ERROR_BUSY, during a collection. Each success needs a blob_use_release(). */
BlobUse *blob_use_hold(const Server *server, int64_t owner, GError **error);
void blob_use_release(void *use);
