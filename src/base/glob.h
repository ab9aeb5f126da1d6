/* Our own patterns with * and ?, over any bytes. GLib's matcher aborts on some text that is not UTF-8. */
#pragma once

#include <stdbool.h>

bool glob_matches(const char *pattern, const char *text);
/* The patterns end with NULL. */
bool glob_matches_any(const char *const *patterns, const char *text);
