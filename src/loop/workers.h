/* A few threads for hashing, copying and deleting, which would stall the event loop. */
#pragma once

#include "loop/lifetime.h"

typedef bool (*WorkFunction)(void *task, GError **error);

/* Runs work(task) on a worker; then, on the loop, done(data, error) unless the lifetime has ended, and in any
 * case release(task) if that is not NULL. The work may outlast the lifetime: it must use only what `task`
 * owns. */
void workers_run(Lifetime *lifetime, WorkFunction work, void *task, GDestroyNotify release, DoneCallback done,
                 void *data);
