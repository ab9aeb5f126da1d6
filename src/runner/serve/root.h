/* The root of a team's user, for a runner that the helper has started, and so no shell has prepared. */
#pragma once

#include "runner/system/failure.h"

/* Makes the folder if need be. One that is another user's is refused, since that user could change what runs.
 */
bool root_claim(const char *root, Failure *failure);
/* Copies this program into the root under that name, for other hosts, unless it is there. Returns its
 * absolute path, to be freed, or NULL. */
char *root_install_runner(const char *root, const char *name, Failure *failure);
