/* One shard's part of a model: a machine with no layers, whose parameters have a row for each unit that the
 * shard holds, and the trainer's own updater at work on that. */
#pragma once

#include "cluster/layout.h"
#include "engine/updater.h"

typedef struct Block {
    uint32_t parameter;
    int64_t unit;
} Block;

typedef struct Store {
    int64_t shard;
    Layout *layout;
    Machine *machine;
    Updater *updater;
    GArray *blocks; /* of Block: the dense ones that learn, in the order in which their gradients come */
    bool is_async;
} Store;

/* The terms may be anything. */
Store *store_new(json_t *terms, Ports ports, int64_t shard, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* As layout_check(), and that it has the plane. The other functions take only pieces that passed. */
bool store_check(const Store *store, Piece piece, bool has_numbers, GError **error);
Holding store_holding(const Store *store, Piece piece);
/* Updates a block at once, and spoils the piece's numbers. */
void store_update_block(Store *store, Piece gradient);
/* Rows are updated when the batch ends. */
void store_add_to_rows(Store *store, Piece gradient);
void store_end_batch(Store *store);

/* A parameter's plane on a trainer or a server. It is missing if there is no such one. */
Matrix plane_of(const Machine *machine, const Updater *updater, const Parameter *parameter, uint32_t plane);
