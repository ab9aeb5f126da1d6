/* Regular expressions (PCRE2) over bytes, with limits on the work of a match. Threads may share one. */
#pragma once

#include "base/error.h"

typedef struct Pattern Pattern;

Pattern *pattern_new(const char *text, GError **error);
void pattern_free(void *data);

bool pattern_has_group(const Pattern *pattern, const char *name);
/* A match that runs into a limit is none. */
bool pattern_matches(const Pattern *pattern, const char *subject);
/* The length of a match at the subject's very start, or 0. */
size_t pattern_match_start(const Pattern *pattern, const char *subject);
/* What the named group took, to be freed; NULL if it took no part in a match. */
char *pattern_capture(const Pattern *pattern, const char *subject, const char *name);
