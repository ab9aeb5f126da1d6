/* Those who wait for the end of one operation that they share. */
#pragma once

#include "loop/lifetime.h"

/* Zeroed, it is empty. It must outlast the waiters' lifetimes. */
typedef struct Waiters {
    GQueue queue;
} Waiters;

void waiters_add(Waiters *waiters, Lifetime *lifetime, DoneCallback done, void *data);
/* Calls back once, in order, each who waits now and whose lifetime has not ended by its turn. */
void waiters_release(Waiters *waiters, const GError *error);
