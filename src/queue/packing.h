/* Finds seats for all of a job's tasks. Each function takes a room for each pool, works in those, and leaves
 * them as they were.
 *
 * Tasks fill one pool before they go to the next, so that neighbouring ranks share a machine. For tasks that
 * are all alike this finds seats whenever there are any. Unlike ones are a bin-packing problem: the hardest
 * to seat go first, and a bounded number of choices is taken back. */
#pragma once

#include "queue/pools.h"

typedef struct Place {
    size_t pool;
    Room *room;
} Place;

/* A spot for each rank, to be freed; or NULL. */
Spot *packing_find(const Pools *pools, Room *rooms, Need need);
/* The same in only these pools, from which the need is not barred. */
Spot *packing_find_among(const Pools *pools, const Place *places, size_t place_count, Need need);
/* The most tasks that it could seat together. */
int64_t packing_count(const Pools *pools, Room *rooms, Need need);
bool packing_is_possible(const Pools *pools, Room *rooms, Need need);
/* Whether these very spots are free. */
bool packing_fits(Room *rooms, Need need, const Spot *spots);
