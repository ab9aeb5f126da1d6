/* Those who wait for a job to change. A watch fires once. */
#pragma once

#include "base/json.h"
#include "loop/lifetime.h"

typedef struct Watches Watches;
/* `deletion` is the answer to a delete request if the job is now gone, else NULL. */
typedef void (*JobWatcher)(void *data, json_t *deletion);

Watches *watches_new(void);
/* The lifetimes of all watches must have ended. */
void watches_free(Watches *watches);

void watches_add(Watches *watches, int64_t id, Lifetime *lifetime, JobWatcher watcher, void *data);
bool watches_exist(const Watches *watches, int64_t id);
void watches_notify(Watches *watches, int64_t id, json_t *deletion);
