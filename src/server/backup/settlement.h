/* What makes an old database safe to serve. Whatever it has yet to start may have run since it was copied, so
 * each unfinished job is given the event after which it starts nothing. */
#pragma once

#include "store/database.h"

typedef struct Settlement {
    int64_t stopped;  /* jobs that were queued */
    int64_t followed; /* those that were under way */
} Settlement;

/* Refuses a database that is damaged. */
bool settlement_make(Database *database, Settlement *settlement, GError **error);
