/* A data provider of the config, and readings of its samples. These functions take Python's lock. */
#pragma once

#include "data/sample.h"
#include "model/random.h"

typedef struct ProviderOptions {
    bool shuffles;
    bool caches;
    bool may_overshoot; /* the size of a batch */
    int64_t pool_size;  /* these two are INT64_MAX without a limit */
    int64_t min_pool_size;
} ProviderOptions;

/* Of a list that several trainers split, the entries whose number leaves this index when divided by the
 * count. */
typedef struct ListShare {
    int64_t index;
    int64_t count;
} ListShare;

#define WHOLE_LIST ((ListShare){0, 1})

typedef struct Provider Provider;
/* One pass through all the entries of its list. */
typedef struct Reading Reading;

/* Imports its module and runs its hook. */
Provider *provider_open(bool for_training, ListShare share, GError **error);
void provider_free(Provider *provider);
const ProviderOptions *provider_options(const Provider *provider);
SlotTypes provider_types(const Provider *provider);

/* Around all readings on a thread, so that Python knows it as one thread and keeps its local variables. */
void *provider_thread_enter(void);
void provider_thread_leave(void *state);

/* If the provider shuffles, entries are interleaved as `random` chooses. */
Reading *reading_new(Provider *provider, Random random);
void reading_free(Reading *reading);
bool reading_has_ended(const Reading *reading);
/* Appends up to `count` samples, which the caller must free. */
bool reading_read(Reading *reading, size_t count, GPtrArray *samples, GError **error);
