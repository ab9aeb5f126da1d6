#include "spec/ascend/python_text.h"

#include <float.h>
#include <inttypes.h>

#define SIXTIES "(:[0-5]?[0-9])++"

enum {
    /* Python writes a number without an exponent between these powers of ten. */
    LEAST_PLAIN_EXPONENT = -4,
    MOST_PLAIN_EXPONENT = 15,
    NUMBER_LENGTH_LIMIT = 400,
};

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

static char *without_sign_and_underscores(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text + strspn(text, "+-"), "_", -1);
    return g_strjoinv("", parts);
}

/* "1:30" is 90. */
static double read_sixties(const char *digits)
{
    g_auto(GStrv) parts = g_strsplit(digits, ":", -1);
    double value = 0;
    for (char **part = parts; *part; part++)
        value = value * 60 + g_ascii_strtod(*part, NULL);
    return value;
}

static char *print_integer(const char *text)
{
    g_autofree char *digits = without_sign_and_underscores(text);
    const char *sign = *text == '-' ? "-" : "";
    if (strchr(digits, ':'))
        return g_strdup_printf("%s%.0f", sign, read_sixties(digits));
    if (*digits != '0')
        return g_strconcat(sign, digits, NULL);
    uint64_t value =
        digits[1] == 'b' ? g_ascii_strtoull(digits + 2, NULL, 2) : g_ascii_strtoull(digits, NULL, 0);
    return value == UINT64_MAX ? g_strdup(text) : g_strdup_printf("%s%" PRIu64, value ? sign : "", value);
}

/* With the fewest digits that read back as the same number. Stoker keeps the C locale for numbers. */
static char *print_float(const char *text)
{
    g_autofree char *digits = without_sign_and_underscores(text);
    double value = read_sixties(digits);
    if (g_ascii_strcasecmp(digits, ".inf") == 0 || value > DBL_MAX)
        return g_strdup(*text == '-' ? "-inf" : "inf");
    value = *text == '-' ? -value : value;
    char shortest[G_ASCII_DTOSTR_BUF_SIZE];
    int decimals = 0;
    for (;; decimals++) {
        (void)g_snprintf(shortest, sizeof shortest, "%.*e", decimals, value);
        if (decimals == DBL_DECIMAL_DIG - 1 || g_ascii_strtod(shortest, NULL) == value)
            break;
    }
    int exponent = (int)g_ascii_strtoll(strchr(shortest, 'e') + 1, NULL, 10);
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT)
        return g_strdup(shortest);
    return g_strdup_printf("%.*f", MAX(decimals - exponent, 1), value);
}

/* NULL if YAML 1.1 takes the scalar for text. */
static char *print_typed(const Node *node)
{
    static const char *const truths[] = {"yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON", NULL};
    static const char *const lies[] = {"no",    "No",  "NO",  "false", "False",
                                       "FALSE", "off", "Off", "OFF",   NULL};
    const char *text = node->text;
    if (node->is_null)
        return g_strdup("None");
    if (!node->is_plain || strlen(text) > NUMBER_LENGTH_LIMIT)
        return NULL;
    if (g_strv_contains(truths, text))
        return g_strdup("True");
    if (g_strv_contains(lies, text))
        return g_strdup("False");
    if (!strchr("+-." G_CSET_DIGITS, *text))
        return NULL;
    if (matches("^[-+]?(0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(" SIXTIES ")?)$", text))
        return print_integer(text);
    if (matches("^([-+]?[0-9][0-9_]*\\.[0-9_]*|\\.[0-9][0-9_]*)([eE][-+][0-9]+)?$", text) ||
        matches("^[-+]?([0-9][0-9_]*" SIXTIES "\\.[0-9_]*|\\.(inf|Inf|INF))$", text))
        return print_float(text);
    return matches("^\\.(nan|NaN|NAN)$", text) ? g_strdup("nan") : NULL;
}

static void append_quoted(GString *result, const char *text)
{
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    g_string_append_c(result, quote);
    for (; *text; text++) {
        if (*text == quote || *text == '\\' || *text == '\n')
            g_string_append_c(result, '\\');
        g_string_append_c(result, *text == '\n' ? 'n' : *text);
    }
    g_string_append_c(result, quote);
}

static void append_node(GString *result, const Node *node, bool is_nested)
{
    if (node->kind == NODE_TEXT) {
        g_autofree char *typed = print_typed(node);
        if (typed || !is_nested)
            g_string_append(result, typed ? typed : node->text);
        else
            append_quoted(result, node->text);
        return;
    }
    g_string_append_c(result, node->keys ? '{' : '[');
    for (guint index = 0; index < node->values->len; index++) {
        g_string_append(result, index > 0 ? ", " : "");
        if (node->keys) {
            append_node(result, node->keys->pdata[index], true);
            g_string_append(result, ": ");
        }
        append_node(result, node->values->pdata[index], true);
    }
    g_string_append_c(result, node->keys ? '}' : ']');
}

char *python_text(const Node *node)
{
    GString *result = g_string_new(NULL);
    append_node(result, node, false);
    return g_string_free(result, FALSE);
}
