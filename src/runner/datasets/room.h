/* Eviction: keeps a shelf within its limit, and its disk from filling. */
#pragma once

#include "runner/datasets/shelf.h"

/* What one slot still has to write. */
typedef struct Demand {
    int64_t size;      /* of all that it will hold */
    int64_t disk_left; /* with what the file system wastes */
    int64_t files_left;
} Demand;

/* Removes the slots that nobody holds, least recently used first, until there is room. If that could not
 * suffice it removes none, and fails with ENOSPC. */
bool room_make(const Shelf *shelf, SlotId id, Demand demand, Failure *failure);
/* On a disk that is quite full, makes the little that a slot needs before its demand is known. */
void room_make_for_layout(const Shelf *shelf, SlotId id, size_t entry_count);
/* Removes the dataset's other versions, as far as nobody needs them. */
void room_remove_others(const Shelf *shelf, SlotId id);
