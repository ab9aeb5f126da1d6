/* What a trainer does in place of updating its own weights. Its updater never updates: it has a copy of the
 * servers' counts, and takes their state when that is to be saved. */
#pragma once

#include "cluster/client.h"
#include "engine/updater.h"

typedef struct Exchange Exchange;

/* Where the training begins. Trainer 0 says so, and the others learn it. */
typedef struct Beginning {
    int64_t seed;
    int64_t pass;
    int64_t batch;
} Beginning;

typedef struct ExchangeStatus {
    bool is_async;
    bool is_asked_to_stop; /* by a server that was interrupted */
    char *stopper;         /* the trainer that has stopped the run, or NULL. No step counts since then */
    int64_t gradient_bytes;
    int64_t overlapped_bytes; /* of those, the ones that were sent during a backward pass */
} ExchangeStatus;

/* Has the servers admit this trainer and its model. All three must outlive it. */
Exchange *exchange_new(Client *client, Machine *machine, Updater *updater, int64_t passes, GError **error);
void exchange_free(Exchange *exchange);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Exchange, exchange_free)
const ExchangeStatus *exchange_status(const Exchange *exchange);

/* Waits for all trainers. Trainer 0 gives its weights and its updater's state, and the others get the
 * weights. */
bool exchange_start(Exchange *exchange, Beginning *beginning, GError **error);

/* A step is these two, with the machine's run between them. The first fetches the rows that the batch reads.
 * If the run has the watcher, gradients leave during its backward pass. The second brings the new weights. */
bool exchange_begin_step(Exchange *exchange, const Batch *batch, int64_t pass, GError **error);
bool exchange_end_step(Exchange *exchange, GError **error);
BackwardWatcher exchange_watcher(Exchange *exchange);

/* At the end of this trainer's data, waits for the end of everybody's. */
bool exchange_rest(Exchange *exchange, GError **error);
/* Ends the training for all, after the last step that all have finished. */
bool exchange_stop(Exchange *exchange, GError **error);
/* Makes the machine and the updater what they would be had they done all the training, and caught up. */
bool exchange_gather(Exchange *exchange, GError **error);
