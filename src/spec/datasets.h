/* A job's `datasets`, and a cloud's `dataset_cache`. */
#pragma once

#include "spec/schema.h"

/* Where a container has the two folders that outlast jobs. In a job file they mean those on any cloud. */
#define CONTAINED_USER_HOME "/userhome"
#define CONTAINED_GDATA "/gdata"

typedef struct Dataset {
    char *name;
    /* An address in an object store, or what a mount's source may be; a shared one is below CONTAINED_GDATA.
     */
    char *source;
    bool is_cached;
    bool is_verified;
} Dataset;

typedef struct DatasetCacheConfig {
    char *path;   /* a folder of each node, in which each user gets one */
    char *common; /* one that only the server's own account writes, and that all read */
    int64_t limit;
    int64_t keep_free;
    int64_t allowance; /* milliseconds of staging that do not count against a timeout */
} DatasetCacheConfig;

extern const ValueType datasets_type; /* a `GPtrArray *` of Dataset; a dataset replaces one with its name */
extern const Key dataset_cache_keys[];

/* `datasets` may be NULL. */
#define DATASET_FOREACH(dataset, datasets) \
    for (const Dataset *dataset = NULL; ((dataset) = datasets_next((datasets), (dataset)));)
/* The first after NULL, and NULL after the last. */
const Dataset *datasets_next(const GPtrArray *datasets, const Dataset *dataset);

/* Whether the server is to bring it from an object store. */
bool dataset_is_fetched(const Dataset *dataset);
bool dataset_is_shared(const Dataset *dataset);
/* The name of the variable that gives the job its path. */
char *dataset_variable(const Dataset *dataset);
/* The text of a --dataset flag, with a relative path made absolute. */
char *dataset_resolve_flag(const char *text);
