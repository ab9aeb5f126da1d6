/* The jobs that hold seats, kept in the orders in which a pass wants them, so that it sorts nothing. */
#pragma once

#include "queue/terms.h"

/* Both are of Entry (queue/state.h). */
typedef struct Holders {
    /* Those that are leaving come first. Of those without a limit the oldest do, so no newcomer is ever
     * waited for. */
    GPtrArray *by_end;
    /* Those that may be preempted and are not leaving: the lowest priority first, and then the one that loses
     * least. */
    GPtrArray *victims;
    int64_t preemptible_count; /* leaving or not */
} Holders;

struct Entry;

void holders_init(Holders *holders);
void holders_clear(Holders *holders);

/* Its terms must not change until it is removed. */
void holders_add(Holders *holders, struct Entry *entry);
void holders_remove(Holders *holders, struct Entry *entry);
