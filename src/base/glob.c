#include "base/glob.h"

#include <glib.h>

bool glob_matches(const char *pattern, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_pattern_match_simple(pattern, valid);
}

bool glob_matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !glob_matches(*patterns, text))
        patterns++;
    return *patterns != NULL;
}
