/* The upload of an ended job's files to an object store: a chore (server/chore.h) whose key comes in its
 * environment, and whose lines have files, size and total_size. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A request's `storage_variables`, which may be NULL. */
bool upload_check_variables(const json_t *variables, GError **error);
