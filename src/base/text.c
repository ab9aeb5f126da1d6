/* Escaping, quoting and comparing users' text, which may be any bytes. */
#include "base/text.h"

#include <stdint.h>

enum {
    EXCERPT_LENGTH = 60,
    NEAREST_LENGTH_LIMIT = 64,
};

/* How many bytes the first character has, or 0 if it is invalid or a control. Line separators and the
 * characters that reorder a line count as controls. */
static size_t printable_length(const char *text)
{
    if (g_ascii_isprint(*text))
        return 1;
    gunichar character = g_utf8_get_char_validated(text, -1);
    if (!g_unichar_validate(character) || g_unichar_iscntrl(character) ||
        (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069))
        return 0;
    return (size_t)(g_utf8_next_char(text) - text);
}

GString *text_decode(const char *bytes, size_t size)
{
    g_autofree char *converted = NULL;
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0))
        bytes = converted = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, &size, NULL);
    if (!bytes)
        return NULL;
    size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return g_string_new_len(bytes + mark, (gssize)(size - mark));
}

bool text_is_printable(const char *text)
{
    for (size_t length; (length = printable_length(text)) > 0;)
        text += length;
    return *text == '\0';
}

char *text_escape(const char *text)
{
    static const char named[] = "\n\r\t";
    if (text_is_printable(text))
        return g_strdup(text);
    GString *escaped = g_string_new(NULL);
    while (*text) {
        size_t length = printable_length(text);
        const char *name = strchr(named, *text);
        if (length > 0)
            g_string_append_len(escaped, text, (gssize)length);
        else if (name)
            g_string_append_printf(escaped, "\\%c", "nrt"[name - named]);
        else
            g_string_append_printf(escaped, "\\x%02x", (guchar)*text);
        text += MAX(length, 1);
    }
    return g_string_free(escaped, FALSE);
}

char *text_shorten(const char *text, size_t limit)
{
    g_autofree char *escaped = text_escape(text);
    if ((size_t)g_utf8_strlen(escaped, -1) <= limit)
        return g_steal_pointer(&escaped);
    *g_utf8_offset_to_pointer(escaped, (glong)MAX(limit, 3) - 3) = '\0';
    return g_strconcat(escaped, "...", NULL);
}

char *text_excerpt(const char *text)
{
    return text_shorten(text, EXCERPT_LENGTH);
}

static bool needs_quotes(const char *word)
{
    if (!*word || !text_is_printable(word))
        return true;
    for (; *word; word = g_utf8_next_char(word)) {
        if (!g_unichar_isalnum(g_utf8_get_char(word)) && !strchr("_-+=./:,@%", *word))
            return true;
    }
    return false;
}

char *text_quote(const char *word)
{
    return needs_quotes(word) ? g_shell_quote(word) : g_strdup(word);
}

char *text_join_arguments(const char *const *arguments)
{
    GString *line = g_string_new(NULL);
    for (size_t index = 0; arguments && arguments[index]; index++) {
        const char *word = arguments[index];
        bool looks_like_assignment = index == 0 && strchr(word, '=');
        g_autofree char *quoted = looks_like_assignment ? g_shell_quote(word) : text_quote(word);
        g_string_append_printf(line, "%s%s", index > 0 ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}

static const char *skip_separators(const char *text)
{
    while (g_ascii_isspace(*text) || g_str_has_prefix(text, "\\\n"))
        text += *text == '\\' ? 2 : 1;
    return text;
}

/* Appends the word at `text` without its quotes. Returns its end, or NULL if a quote is left open. */
static const char *take_word(const char *text, GString *word)
{
    char quote = '\0';
    for (; *text && (quote || !g_ascii_isspace(*text)); text++) {
        bool escapes = *text == '\\' && text[1] && (!quote || (quote == '"' && strchr("\"\\$`\n", text[1])));
        if (escapes) {
            if (*++text != '\n')
                g_string_append_c(word, *text);
        } else if (*text == quote) {
            quote = '\0';
        } else if (!quote && (*text == '\'' || *text == '"')) {
            quote = *text;
        } else {
            g_string_append_c(word, *text);
        }
    }
    return quote ? NULL : text;
}

char **text_split_arguments(const char *text)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    while (*(text = skip_separators(text))) {
        g_autoptr(GString) word = g_string_new(NULL);
        text = take_word(text, word);
        if (!text)
            return NULL;
        g_strv_builder_add(words, word->str);
    }
    return g_strv_builder_end(words);
}

/* Insertions, deletions, changes and swaps of neighbours, for words within NEAREST_LENGTH_LIMIT. */
static size_t edit_distance(const char *from, const char *to)
{
    size_t rows = strlen(from);
    size_t columns = strlen(to);
    uint8_t costs[NEAREST_LENGTH_LIMIT + 1][NEAREST_LENGTH_LIMIT + 1];
    for (size_t row = 0; row <= rows; row++) {
        for (size_t column = 0; column <= columns; column++) {
            int cost = (int)MAX(row, column);
            if (row > 0 && column > 0) {
                cost = MIN(costs[row - 1][column], costs[row][column - 1]) + 1;
                cost = MIN(cost, costs[row - 1][column - 1] + (from[row - 1] != to[column - 1]));
            }
            if (row > 1 && column > 1 && from[row - 1] == to[column - 2] && from[row - 2] == to[column - 1])
                cost = MIN(cost, costs[row - 2][column - 2] + 1);
            costs[row][column] = (uint8_t)cost;
        }
    }
    return costs[rows][columns];
}

const char *text_nearest(const char *word, const char *const *candidates)
{
    size_t length = strlen(word);
    if (length > NEAREST_LENGTH_LIMIT)
        return NULL;
    g_autofree char *typed = g_ascii_strdown(word, -1);
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *candidates; candidates++) {
        g_autofree char *candidate = g_ascii_strdown(*candidates, -1);
        if (strlen(candidate) > NEAREST_LENGTH_LIMIT)
            continue;
        size_t distance = edit_distance(typed, candidate);
        bool abbreviates = MIN(length, strlen(candidate)) >= 3 &&
                           (g_str_has_prefix(candidate, typed) || g_str_has_prefix(typed, candidate));
        if ((abbreviates || distance <= MAX(length / 3, 1)) && distance < least) {
            nearest = *candidates;
            least = distance;
        }
    }
    return nearest;
}
