/* The keys of each type of cloud in the configuration. */
#pragma once

#include "spec/config.h"
#include "spec/schema.h"

#define LOCAL_CLOUD "local"
#define DEFAULT_SCRATCH "/tmp"

enum {
    CLOUD_COUNT_LIMIT = 100,
};

extern const Key local_cloud_keys[];
/* A map from names to clouds; the field is a `GPtrArray *` of CloudConfig. */
extern const ValueType clouds_type;

/* Adds a cloud to the array if its entry is sound. */
bool cloud_config_read(GPtrArray *clouds, const char *name, const Node *node, Cursor *cursor, GError **error);
void cloud_config_free(void *cloud);
