/* The embedded interpreter. Its side of every call is in paddle/_embedded.py. No thread holds Python's lock
 * between these functions. */
#pragma once

#include "base/json.h"

#include "base/error.h"

typedef struct ConfigRequest {
    const char *path;
    const char *arguments;   /* k=v,k=v */
    bool keeps_stdout_clean; /* what the config prints goes to stderr */
} ConfigRequest;

bool python_start(GError **error);
/* Runs Python's exit handlers, unless a provider is still running. */
void python_stop(void);
/* Runs the config, and returns the description of its model. */
json_t *python_run_config(const ConfigRequest *request, GError **error);
