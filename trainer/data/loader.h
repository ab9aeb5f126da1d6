/* A thread that reads a provider, shuffles, and has the next batches ready while the present one is computed.
 * With a provider that repeats itself, a pass's batches depend only on the seed and the pass's number. */
#pragma once

#include "data/provider.h"

typedef struct Loader Loader;

typedef struct LoaderPlan {
    int64_t batch_size;
    uint64_t seed;
    int64_t first_pass;
    /* Asked a few times a second while the caller waits. */
    bool (*is_interrupted)(void);
} LoaderPlan;

/* Takes the provider. */
Loader *loader_new(Provider *provider, LoaderPlan plan);
/* A provider that does not return within a second is left running, and its loader is not freed. */
void loader_free(Loader *loader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loader, loader_free)

/* Has it read this many more passes. */
void loader_request(Loader *loader, int64_t passes);
/* Gives NULL at the end of each pass, and when it is interrupted. */
bool loader_next(Loader *loader, Batch **ret_batch, GError **error);
