/* The keys of each type of cloud in the configuration. */
#pragma once

#include "spec/config.h"
#include "spec/schema.h"

#define LOCAL_CLOUD "local"
#define DEFAULT_SCRATCH "/tmp"

extern const Key local_cloud_keys[];
/* A map from names to clouds; the field is a `GPtrArray *` of CloudConfig. */
extern const ValueType clouds_type;

void cloud_config_free(void *cloud);
