/* A quick look at whether a key opens a bucket, before anything depends on it. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* `config` is as for storage_settings_load(). A store that is out of reach is no error, since that may pass:
 * then `ret_trouble` says why, and else it is NULL. A refusal is ERROR_INVALID. */
bool storage_probe(const char *address, const json_t *config, char **ret_trouble, GError **error);
