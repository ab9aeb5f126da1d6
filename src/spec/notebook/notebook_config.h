/* The configuration's section `notebooks`. */
#pragma once

#include "spec/schema.h"

/* Milliseconds; 0 for `none`, and SPEC_UNSET where the file says nothing. */
typedef struct NotebookConfig {
    int64_t timeout;
    int64_t max_timeout;
    int64_t idle_timeout;
    int64_t max_idle_timeout;
} NotebookConfig;

extern const Key notebook_config_keys[];
