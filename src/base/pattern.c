#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    STEP_LIMIT = 20000, /* from each place in the subject */
    HEAP_LIMIT = 1024,  /* KiB */
    COMPLAINT_SIZE = 200,
};

struct Pattern {
    pcre2_code *code;
    pcre2_match_context *limits;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pcre2_match_data, pcre2_match_data_free)

Pattern *pattern_new(const char *text, GError **error)
{
    int fault = 0;
    PCRE2_SIZE offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, PCRE2_DUPNAMES, &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR complaint[COMPLAINT_SIZE];
        (void)pcre2_get_error_message(fault, complaint, sizeof complaint);
        error_set(
            error, ERROR_INVALID,
            "not a regular expression: %s, at offset %zu; put \\ before a character that stands for itself",
            (const char *)complaint, offset);
        return NULL;
    }
    Pattern *pattern = g_new(Pattern, 1);
    *pattern = (Pattern){code, pcre2_match_context_create(NULL)};
    (void)pcre2_set_match_limit(pattern->limits, STEP_LIMIT);
    (void)pcre2_set_heap_limit(pattern->limits, HEAP_LIMIT);
    return pattern;
}

void pattern_free(void *data)
{
    Pattern *pattern = data;
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_context_free(pattern->limits);
    g_free(pattern);
}

bool pattern_has_group(const Pattern *pattern, const char *name)
{
    return pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name) != PCRE2_ERROR_NOSUBSTRING;
}

/* NULL if there is no match. */
static pcre2_match_data *search(const Pattern *pattern, const char *subject, uint32_t options)
{
    g_autoptr(pcre2_match_data) match = pcre2_match_data_create_from_pattern(pattern->code, NULL);
    int result = pcre2_match(pattern->code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0, options, match,
                             pattern->limits);
    return result > 0 ? g_steal_pointer(&match) : NULL;
}

bool pattern_matches(const Pattern *pattern, const char *subject)
{
    g_autoptr(pcre2_match_data) match = search(pattern, subject, 0);
    return match != NULL;
}

size_t pattern_match_start(const Pattern *pattern, const char *subject)
{
    g_autoptr(pcre2_match_data) match = search(pattern, subject, PCRE2_ANCHORED);
    return match ? pcre2_get_ovector_pointer(match)[1] : 0;
}

char *pattern_capture(const Pattern *pattern, const char *subject, const char *name)
{
    g_autoptr(pcre2_match_data) match = search(pattern, subject, 0);
    PCRE2_UCHAR *taken = NULL;
    PCRE2_SIZE size = 0;
    if (!match || pcre2_substring_get_byname(match, (PCRE2_SPTR)name, &taken, &size) < 0)
        return NULL;
    char *copy = g_strndup((const char *)taken, size);
    pcre2_substring_free(taken);
    return copy;
}
