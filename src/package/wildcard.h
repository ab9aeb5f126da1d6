/* Git's wildcards, byte by byte and whatever the locale: ?, [a-z] and * within a name, and ** for any number
 * of folders. A broken pattern matches nothing, and no pattern takes exponential time. */
#pragma once

#include <stdbool.h>

bool wildcard_match(const char *pattern, const char *path);
