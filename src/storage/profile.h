/* A profile of AWS's two files, ~/.aws/config and ~/.aws/credentials. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* An object with the settings of the profile `name`, or with NULL of the default one, which need not exist.
 * The nested settings of `s3` are among them. */
json_t *profile_read(const char *name, GError **error);
