/* Brings one dataset onto a shelf, once for all who want it at the same time. All of it blocks. */
#pragma once

#include "runner/datasets/copy.h"
#include "runner/datasets/freshness.h"

typedef struct Stager Stager;

/* Where a dataset comes from. Each fails with ESTALE if the source has changed under its hands. */
typedef struct Supply {
    bool (*list)(Stager *stager, Listing *listing, Failure *failure);
    /* Writes the pieces that are missing. */
    bool (*fill)(Stager *stager, Copy *copy, Failure *failure);
    /* Lets some time pass while another is at work. False ends the wait. */
    bool (*pause)(int milliseconds, Failure *failure);
} Supply;

struct Stager {
    Bytes dataset; /* with DatasetField */
    const Supply *supply;
    const char *source; /* its path; NULL unless the supply is the next */
    Shelf shelf;
    Shelf own_shelf; /* the same, unless that is read-only */
    Meter meter;
    int64_t began_at; /* since 1970 */
};

extern const Supply folder_supply;

Stager stager_for(Bytes dataset, const Supply *supply, Shelf shelf, void (*tell)(const char *text));

/* Holds the copy, if a quick look finds it whole and like its source. */
bool stager_take_current(Stager *stager, Slot *ret_slot);
/* The same, but if need be it first makes or mends the copy. ENOSPC means that there is no room. */
bool stager_obtain(Stager *stager, Slot *ret_slot, Failure *failure);
/* While a job uses the slot: compares every file's size and time, if that is due. False if one differs; then
 * the next job mends the copy. */
bool stager_review(Stager *stager, const Slot *slot);
