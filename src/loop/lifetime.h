/* Cancellation. Every asynchronous operation is started under a lifetime, such as a request's or an
 * attempt's. Once that has ended the operation's callback never runs, so its data may be freed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "loop/loop.h"

typedef struct Lifetime Lifetime;
typedef struct LifetimeHook LifetimeHook;

Lifetime *lifetime_new(void);
/* Runs the hooks, newest first, and gives up the reference from lifetime_new(). */
void lifetime_end(Lifetime *lifetime);
bool lifetime_is_over(const Lifetime *lifetime);

/* A reference keeps lifetime_is_over() answerable; it does not prolong the lifetime. */
Lifetime *lifetime_ref(Lifetime *lifetime);
void lifetime_unref(Lifetime *lifetime);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lifetime, lifetime_unref)

LifetimeHook *lifetime_on_end(Lifetime *lifetime, Callback callback, void *data);
/* Withdraws a hook that has not run. */
void lifetime_forget(LifetimeHook *hook);

/* Zeroed memory that is freed when the lifetime ends, after the hooks added later have run. */
void *lifetime_alloc(Lifetime *lifetime, size_t size);

/* Calls `callback` once after the delay, unless the lifetime ends first. */
void lifetime_after(Lifetime *lifetime, int64_t milliseconds, Callback callback, void *data);
