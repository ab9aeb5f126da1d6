#include "cli/options.h"

#include <string.h>

#include "base/text.h"

#define NAME_SEPARATORS ", "

static bool list_has_name(const char *list, const char *name, size_t length)
{
    while (list && *list) {
        size_t span = strcspn(list, NAME_SEPARATORS);
        if (span == length && memcmp(list, name, length) == 0)
            return true;
        list += span + strspn(list + span, NAME_SEPARATORS);
    }
    return false;
}

static bool option_has_name(const Option *option, const char *name, size_t length)
{
    return list_has_name(option->names, name, length) || list_has_name(option->aliases, name, length);
}

bool option_is(const Option *option, const char *name)
{
    return option_has_name(option, name, strlen(name));
}

static const Option *find_option(const Option *const *tables, const char *name, size_t length)
{
    for (; *tables; tables++) {
        for (const Option *option = *tables; option->names; option++) {
            if (option_has_name(option, name, length))
                return option;
        }
    }
    return NULL;
}

/* The option that a word starts with. Of short names the longest wins, so -dc is never -d with the value c.
 */
static const Option *match_option(const Option *const *tables, const char *word, size_t *ret_length)
{
    size_t whole = strcspn(word, "=");
    size_t shortest = word[1] == '-' ? whole : 2;
    for (size_t length = whole; length >= shortest; length--) {
        const Option *option = find_option(tables, word, length);
        if (option && (option->value || length == whole)) {
            *ret_length = length;
            return option;
        }
    }
    return NULL;
}

static bool refuse_unknown_flag(const Option *const *tables, const char *word, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (; *tables; tables++) {
        for (const Option *option = *tables; option->names; option++) {
            const char *long_name = strstr(option->names, "--");
            if (long_name)
                g_ptr_array_add(names, g_strdup(long_name));
        }
    }
    g_ptr_array_add(names, NULL);
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    /* Every one-letter flag is as near as every other. */
    const char *nearest = strlen(name) > 2 ? text_nearest(name, (const char *const *)names->pdata) : NULL;
    if (nearest)
        return error_set(error, ERROR_USAGE, "unknown flag %s; did you mean %s?", name, nearest);
    return error_set(error, ERROR_USAGE, "unknown flag %s", name);
}

/* Leaves `*cursor` at the flag's last word. */
static bool parse_flag(Arguments *arguments, char ***cursor, const Option *const *tables, GError **error)
{
    const char *word = **cursor;
    size_t length = 0;
    const Option *option = match_option(tables, word, &length);
    if (!option)
        return refuse_unknown_flag(tables, word, error);

    const char *value = NULL;
    if (word[length])
        value = word + length + (word[length] == '=');
    else if (option->value)
        value = *++*cursor;
    if (option->value && !value)
        return error_set(error, ERROR_USAGE, "%s needs a value: %s %s", word, word, option->value);
    if (!option->value && value)
        return error_set(error, ERROR_USAGE, "%.*s takes no value", (int)length, word);

    Flag flag = {.option = option, .name = g_strndup(word, length), .value = value};
    g_array_append_val(arguments->flags, flag);
    return true;
}

static void flag_clear(void *flag)
{
    g_free(((Flag *)flag)->name);
}

bool arguments_parse(Arguments *arguments, char **argv, const Option *const *tables,
                     StartsCommand starts_command, GError **error)
{
    arguments->flags = g_array_new(FALSE, FALSE, sizeof(Flag));
    g_array_set_clear_func(arguments->flags, flag_clear);
    arguments->words = g_ptr_array_new();

    bool past_dashes = false;
    for (; *argv; argv++) {
        char *word = *argv;
        bool is_flag = !past_dashes && word[0] == '-' && word[1];
        if (is_flag && strcmp(word, "--") == 0) {
            past_dashes = true;
        } else if (is_flag) {
            if (!parse_flag(arguments, &argv, tables, error))
                return false;
        } else if (starts_command && (past_dashes || starts_command(word, arguments->words->len))) {
            arguments->rest = argv;
            arguments->rest_follows_dashes = past_dashes;
            break;
        } else {
            g_ptr_array_add(arguments->words, word);
        }
    }
    return true;
}

void arguments_clear(Arguments *arguments)
{
    g_clear_pointer(&arguments->flags, g_array_unref);
    g_clear_pointer(&arguments->words, g_ptr_array_unref);
}

static const Flag *find_flag(const Arguments *arguments, const char *name)
{
    for (size_t index = arguments->flags->len; index-- > 0;) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (option_is(flag->option, name))
            return flag;
    }
    return NULL;
}

bool arguments_have(const Arguments *arguments, const char *name)
{
    return find_flag(arguments, name) != NULL;
}

const char *arguments_value(const Arguments *arguments, const char *name)
{
    const Flag *flag = find_flag(arguments, name);
    return flag ? flag->value : NULL;
}

bool arguments_number(const Arguments *arguments, const char *name, int64_t *number, GError **error)
{
    const Flag *flag = find_flag(arguments, name);
    if (flag && !g_ascii_string_to_signed(flag->value, 10, 0, G_MAXINT32, number, NULL)) {
        return error_set(error, ERROR_USAGE, "%s: '%s' is not a whole number from 0 to %d", flag->name,
                         flag->value, G_MAXINT32);
    }
    return true;
}

bool error_as_usage(GError **error)
{
    if (error)
        (*error)->code = ERROR_USAGE;
    return false;
}

const char *arguments_word(const Arguments *arguments, size_t position)
{
    return position < arguments->words->len ? arguments->words->pdata[position] : NULL;
}
