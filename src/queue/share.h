/* How much one user has had, for fair share: use that fades by half in each half-life. Times are
 * milliseconds.
 *
 * A job's beginning and end are marks that fade, so they may be entered in any order, and long afterwards. */
#pragma once

#include "queue/resources.h"

typedef struct FairShare {
    double weight; /* above 0 */
    int64_t half_life;

    /* The rest is private, and begins as zeros. */
    double rate;    /* the cost of what runs */
    double balance; /* of the marks, as it was at the time of the latest */
    int64_t latest;
} FairShare;

/* Enters what has been running since then, or with a `sign` of -1 strikes it out as if it never had. */
void share_hold(FairShare *share, Resources amount, int64_t since, int sign);
void share_add_past(FairShare *share, Resources amount, int64_t start, int64_t end);
/* Enters what share_use() said of the past at that time. */
void share_add_hours(FairShare *share, double hours, int64_t time);
/* In hours of one GPU. */
double share_use(const FairShare *share, int64_t now);
/* Whoever has the lowest goes first. */
double share_standing(const FairShare *share, int64_t now);
