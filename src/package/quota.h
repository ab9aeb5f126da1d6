/* The limits on a package's size and number of files. */
#pragma once

#include "package/listing.h"

/* Beyond a limit: ERROR_TOO_LARGE, naming the paths that weigh most. `remedy` says how to make the package
 * smaller, such as "List what the job does not need in .stokerignore". */
bool quota_check(const Listing *listing, const char *remedy, GError **error);
