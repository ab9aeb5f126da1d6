#include "spec/course_values.h"

#include <signal.h>

#include "base/failure_kinds.h"
#include "base/text.h"
#include "spec/values.h"

enum {
    EARLIER_JOB_LIMIT = 100,
};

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

static bool check_final_state(const char *name, GError **error)
{
    g_autofree char *shown = text_excerpt(name);
    return g_strv_contains((const char *const[]){"succeeded", "failed", "stopped", NULL}, name) ||
           error_set(error, ERROR_INVALID, "'%s' is no way to end; use succeeded, failed or stopped", shown);
}

typedef bool WordCheck(const char *word, GError **error);

/* A text may hold several, with commas or spaces between them. */
static bool add_words(GStrvBuilder *words, const Node *node, WordCheck *check, GError **error)
{
    if (!node_expect(node, NODE_TEXT, "a word, or a list of words", error))
        return false;
    g_autofree char *text = g_ascii_strdown(node->text, -1);
    g_auto(GStrv) parts = g_strsplit_set(text, ", ", -1);
    for (char **part = parts; *part; part++) {
        if (**part && !check(*part, error))
            return false;
        if (**part)
            g_strv_builder_add(words, *part);
    }
    return true;
}

static bool read_words(const Value *value, WordCheck *check, GError **error)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t index = 0; index < node_item_count(value->node); index++) {
        if (!add_words(words, node_item_at(value->node, index), check, error))
            return false;
    }
    *(char ***)value->field = g_strv_builder_end(words);
    return true;
}

static bool read_kinds(const Value *value, GError **error)
{
    return read_words(value, check_kind, error);
}

static bool read_final_states(const Value *value, GError **error)
{
    return read_words(value, check_final_state, error);
}

static bool read_jobs(const Value *value, GError **error)
{
    if (node_item_count(value->node) > EARLIER_JOB_LIMIT)
        return error_set(error, ERROR_INVALID, "past the limit of %d jobs", EARLIER_JOB_LIMIT);
    g_autoptr(GStrvBuilder) jobs = g_strv_builder_new();
    for (size_t index = 0; index < node_item_count(value->node); index++) {
        const Node *job = node_item_at(value->node, index);
        if (!node_expect(job, NODE_TEXT, "a job's id or name", error))
            return false;
        g_strv_builder_add(jobs, job->text);
    }
    *(char ***)value->field = g_strv_builder_end(jobs);
    return true;
}

static bool read_webhook(const Value *value, GError **error)
{
    if (!word_type.read(value, error))
        return false;
    g_autoptr(GUri) address = g_uri_parse(*(char **)value->field, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = address && g_uri_get_host(address) ? g_uri_get_scheme(address) : "";
    return g_str_equal(scheme, "http") || g_str_equal(scheme, "https") ||
           error_set(error, ERROR_INVALID, "not a web address; begin with https:// or http://");
}

const ValueType signal_type = {.read = read_signal, .write = write_signal, .clear = number_field_clear};
const ValueType failure_kinds_type = {
    .read = read_kinds, .write = strings_field_write, .clear = strings_field_clear};
const ValueType jobs_type = {.read = read_jobs, .write = strings_field_write, .clear = strings_field_clear};
static const ValueType final_states_type = {
    .read = read_final_states, .write = strings_field_write, .clear = strings_field_clear};
static const ValueType webhook_type = {
    .read = read_webhook, .write = text_field_write, .clear = text_field_clear};

const Key notify_keys[] = {
    {"webhook", &webhook_type, .offset = offsetof(NotifySpec, webhook), .limit = PATH_LIMIT},
    {"command", &shell_code_type, .offset = offsetof(NotifySpec, command), .limit = CLOUD_SETUP_LIMIT},
    {"on", &final_states_type, .offset = offsetof(NotifySpec, on)},
    {0},
};
