#include "package/wildcard.h"

#include <glib.h>

/* Where to try again, with a star taking more. Only the latest star of each kind need be remembered. */
typedef struct Retry {
    const char *pattern;
    const char *path;
} Retry;

/* Moves past a class such as [:digit:], if the pattern is at one. */
static bool take_class(const char **pattern, unsigned char byte, bool *found)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } classes[] = {
        {"[:alnum:]", G_ASCII_ALNUM}, {"[:alpha:]", G_ASCII_ALPHA},   {"[:cntrl:]", G_ASCII_CNTRL},
        {"[:digit:]", G_ASCII_DIGIT}, {"[:graph:]", G_ASCII_GRAPH},   {"[:lower:]", G_ASCII_LOWER},
        {"[:print:]", G_ASCII_PRINT}, {"[:punct:]", G_ASCII_PUNCT},   {"[:space:]", G_ASCII_SPACE},
        {"[:upper:]", G_ASCII_UPPER}, {"[:xdigit:]", G_ASCII_XDIGIT}, {"[:blank:]", 0},
    };
    for (size_t index = 0; **pattern == '[' && index < G_N_ELEMENTS(classes); index++) {
        if (!g_str_has_prefix(*pattern, classes[index].name))
            continue;
        unsigned kinds = classes[index].kinds;
        *found |= kinds ? (g_ascii_table[byte] & kinds) != 0 : byte == ' ' || byte == '\t';
        *pattern += strlen(classes[index].name);
        return true;
    }
    return false;
}

/* Moves past one byte and the backslash before it, if any. Gives 0 at the end. */
static unsigned char take_literal(const char **pattern)
{
    *pattern += **pattern == '\\';
    return **pattern ? (unsigned char)*(*pattern)++ : 0;
}

static bool take_set(const char **pattern, unsigned char byte)
{
    const char *next = *pattern + 1;
    bool inverted = *next == '!' || *next == '^';
    bool found = false;
    next += inverted;
    do {
        if (take_class(&next, byte, &found))
            continue;
        unsigned char low = take_literal(&next);
        unsigned char high = low;
        if (next[0] == '-' && next[1] != ']') {
            next++;
            high = take_literal(&next);
        }
        if (high == 0)
            return false;
        found |= byte == low || (low <= byte && byte <= high);
    } while (*next != ']');
    *pattern = next + 1;
    return found != inverted && byte != '/';
}

/* Matches one byte, which is not 0, and moves the pattern on. */
static bool take_one(const char **pattern, unsigned char byte)
{
    if (**pattern == '[')
        return take_set(pattern, byte);
    if (**pattern != '?')
        return take_literal(pattern) == byte;
    (*pattern)++;
    return byte != '/';
}

bool wildcard_match(const char *pattern, const char *path)
{
    const char *start = pattern;
    Retry in_name = {0};
    Retry in_folders = {0};
    while (*pattern || *path) {
        if (*pattern == '*') {
            size_t stars = strspn(pattern, "*");
            bool is_double = stars > 1 && (pattern == start || pattern[-1] == '/');
            pattern += stars;
            if (is_double && *pattern == '\0')
                return true;
            if (is_double && *pattern == '/')
                in_folders = (Retry){++pattern, path};
            else
                in_name = (Retry){pattern, path};
        } else if (*path && take_one(&pattern, (unsigned char)*path)) {
            if (*path++ == '/')
                in_name = (Retry){0};
        } else if (in_name.path && *in_name.path && *in_name.path != '/') {
            pattern = in_name.pattern;
            path = ++in_name.path;
        } else if (in_folders.path && strchr(in_folders.path, '/')) {
            pattern = in_folders.pattern;
            path = in_folders.path = strchr(in_folders.path, '/') + 1;
            in_name = (Retry){0};
        } else {
            return false;
        }
    }
    return true;
}
