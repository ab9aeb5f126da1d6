/* The thread that owns the database.
 *
 * All that is asked of it during one turn of the event loop, or while it is busy, forms a batch. The batch's
 * writes share one transaction and one sync; its reads run after that. Callbacks come in the same order, so
 * none ever sees what is not yet on disk. A batch of nothing but staged writes waits 3 ms for company.
 *
 * If a write fails, so do the rest of its batch and all later writes, until store_resume(): they may have
 * been decided on a state that was never stored. So a write must not fail on a user's mistake: it answers. */
#pragma once

#include "loop/lifetime.h"
#include "store/database.h"
#include "store/ownership.h"

typedef struct Store Store;

/* Runs on the store's thread, and returns a new value, or NULL with an error. It may be run twice. */
typedef json_t *(*StoreFunction)(Database *database, const json_t *arguments, GError **error);
/* `result` is borrowed, and NULL on error. Whoever has no use for the outcome passes NULL as the callback. */
typedef void (*StoreCallback)(void *data, json_t *result, const GError *error);

/* Takes over the database. If the ownership is ever lost, the process exits at once. */
Store *store_new(Database *database, const Ownership *ownership);
/* Finishes what the thread has begun, without calling back. */
void store_free(Store *store);

/* All three take over `arguments`, which must not be changed afterwards. A read without a function only
 * awaits the commit. */
void store_read(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                StoreCallback callback, void *data);
void store_write(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                 StoreCallback callback, void *data);
/* A write that needs no sync of its own: it survives a crash of the server, but perhaps not of the machine.
 */
void store_jot(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
               StoreCallback callback, void *data);
/* A jot for which nobody waits. If there is a `complete`, the arguments may be changed until that is called
 * with `data`, just before the batch is sent. Should the lifetime end before then, nothing is written. */
void store_stage(Store *store, Lifetime *lifetime, StoreFunction function, json_t *arguments,
                 Callback complete, StoreCallback callback, void *data);
/* What is staged is to be synced; or to be sent in this turn of the loop. */
void store_require_sync(Store *store);
void store_hurry(Store *store);
/* For whoever resumes it: called after a batch's callbacks, if a write has failed and nobody has resumed. */
void store_on_failure(Store *store, DoneCallback failed, void *data);
/* Writes asked for from now on are tried again. */
void store_resume(Store *store);
