/* Whether a copy still equals its source, told without looking at every file: by probes, which are a sample
 * of its entries, and by the note of when all of them were last compared. */
#pragma once

#include "runner/datasets/listing.h"
#include "runner/datasets/shelf.h"

/* The last comparison of all entries. */
typedef struct Comparison {
    SlotId id; /* of the version that is current */
    int64_t time;
    int64_t duration; /* of listing the source */
    int64_t file_count;
    bool read_all;    /* the contents were verified too */
    bool is_outdated; /* it found a difference, and nobody has mended that yet */
} Comparison;

/* What a slot's ready file holds. */
void probes_choose(const Listing *listing, Buffer *probes);
/* `source` is NULL for one that is out of reach; then only the copy is looked at. */
bool probes_hold(Bytes probes, const char *source, const Slot *slot);

/* `about` is the kind of the shelf that has the slot; a user notes on their own what they find of others. */
bool comparison_read(const Shelf *shelf, StagingField about, const char *key, Comparison *ret_comparison);
bool comparison_write(const Shelf *shelf, StagingField about, const Comparison *comparison, Failure *failure);
/* Whether another is worth its cost, which is then at most a hundredth of the time. */
bool comparison_is_due(const Comparison *comparison);
/* Whether the copy must not be used without another. */
bool comparison_is_overdue(const Comparison *comparison);
