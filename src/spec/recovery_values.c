#include "spec/recovery_values.h"

#include <signal.h>

#include "base/failure_kinds.h"
#include "base/text.h"
#include "spec/values.h"

/* Those that programs handle, and whose numbers are the same on every supported processor. */
static const int warning_signals[] = {SIGUSR1, SIGUSR2, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGALRM, SIGURG};

static bool names_signal(const char *text, int number)
{
    if (g_ascii_strncasecmp(text, "SIG", strlen("SIG")) == 0)
        text += strlen("SIG");
    return g_ascii_strcasecmp(text, sigabbrev_np(number)) == 0 ||
           g_ascii_string_to_signed(text, 10, number, number, NULL, NULL);
}

static bool read_signal(const Value *value, GError **error)
{
    if (!node_expect(value->node, NODE_TEXT, "a signal's name", error))
        return false;
    for (size_t index = 0; index < G_N_ELEMENTS(warning_signals); index++) {
        if (names_signal(value->node->text, warning_signals[index])) {
            *(int64_t *)value->field = warning_signals[index];
            return true;
        }
    }
    g_autofree char *shown = text_excerpt(value->node->text);
    return error_set(error, ERROR_INVALID,
                     "'%s' is no signal to warn with; use USR1, USR2, TERM, INT, HUP, QUIT, ALRM or URG",
                     shown);
}

static json_t *write_signal(const void *field)
{
    int64_t number = *(const int64_t *)field;
    return number > 0 ? json_string(sigabbrev_np((int)number)) : NULL;
}

static void clear_signal(void *field)
{
    count_type.clear(field);
}

static bool check_kind(const char *name, GError **error)
{
    if (g_str_equal(name, "any") || g_strv_contains(failure_causes, name) ||
        g_strv_contains(failure_categories, name))
        return true;
    g_autofree char *shown = text_excerpt(name);
    g_autofree char *categories = g_strjoinv(", ", (char **)failure_categories);
    return error_set(error, ERROR_INVALID,
                     "'%s' is no kind of failure; use `any`, a cause such as `exit`, or one of %s", shown,
                     categories);
}

/* A text may hold several, with commas or spaces between them. */
static bool add_kinds(GStrvBuilder *kinds, const Node *node, GError **error)
{
    if (!node_expect(node, NODE_TEXT, "kinds of failure, as in [node-lost, hang]", error))
        return false;
    g_autofree char *text = g_ascii_strdown(node->text, -1);
    g_auto(GStrv) names = g_strsplit_set(text, ", ", -1);
    for (char **name = names; *name; name++) {
        if (**name && !check_kind(*name, error))
            return false;
        if (**name)
            g_strv_builder_add(kinds, *name);
    }
    return true;
}

static bool read_kinds(const Value *value, GError **error)
{
    const Node *node = value->node;
    g_autoptr(GStrvBuilder) kinds = g_strv_builder_new();
    for (size_t index = 0; index < (node->kind == NODE_LIST ? node->values->len : 1); index++) {
        if (!add_kinds(kinds, node->kind == NODE_LIST ? node->values->pdata[index] : node, error))
            return false;
    }
    *(char ***)value->field = g_strv_builder_end(kinds);
    return true;
}

static json_t *write_kinds(const void *field)
{
    return arguments_type.write(field);
}

static void clear_kinds(void *field)
{
    arguments_type.clear(field);
}

const ValueType signal_type = {.read = read_signal, .write = write_signal, .clear = clear_signal};
const ValueType failure_kinds_type = {.read = read_kinds, .write = write_kinds, .clear = clear_kinds};
