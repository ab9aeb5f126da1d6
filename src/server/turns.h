/* Bounds how much of one kind of work runs at once, for each user and in all. The next turn goes to whoever
 * has the fewest. */
#pragma once

#include <glib.h>

#include "loop/lifetime.h"

/* Set the limits, and leave the rest zero. */
typedef struct Turns {
    guint owner_limit;
    guint limit;
    GQueue waiting;
    GQueue running;
} Turns;

/* Calls back from the loop once it is this one's turn, which lasts until the lifetime ends. */
void turns_await(Turns *turns, int64_t owner, Lifetime *lifetime, Callback start, void *data);
