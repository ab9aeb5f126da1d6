/* The keys of each type of cloud in the configuration. */
#pragma once

#include "spec/config.h"
#include "spec/schema.h"

#define LOCAL_CLOUD "local"
#define DEFAULT_REMOTE_ROOT ".stoker"
#define DEFAULT_SCRATCH "/tmp"

enum {
    CLOUD_COUNT_LIMIT = 100,
};

extern const Key local_cloud_keys[];
/* A map from names to clouds; the field is a `GPtrArray *` of CloudConfig. */
extern const ValueType clouds_type;

/* Adds a cloud to the array if its entry is sound. */
bool cloud_config_read(void *clouds, const char *name, const Node *node, Cursor *cursor, GError **error);
void cloud_config_free(void *cloud);
/* Of NAME[:PARTITION or NAMESPACE]; to be freed. */
char *cloud_name_without_group(const char *choice);

/* What a task reserves on that cloud: what it asks for, else what goes with its GPUs, else the fallback or 0.
 */
int64_t cloud_config_millicores(const CloudConfig *config, const JobSpec *spec, int64_t fallback);
int64_t cloud_config_memory(const CloudConfig *config, const JobSpec *spec);
