#include "cli/trial_table.h"

#include <inttypes.h>

#include "cli/fields.h"
#include "cli/jobs.h"
#include "cli/table.h"

enum {
    BEST_COUNT = 10,
    VALUE_WIDTH = 24,
};

static const json_t *member_of_trial(const json_t *job, const char *key)
{
    return json_object_get(json_object_get(job, "trial"), key);
}

json_t *trials_fetch(Client *client, const json_t *sweep, int64_t limit, const char *filter, GError **error)
{
    g_autofree char *rest = g_strdup_printf("/trials?limit=%" PRId64 "%s", limit, filter);
    g_autofree char *target = job_target(sweep, rest);
    return client_call(client, "GET", target, NULL, error);
}

static void add_header(Table *table, const char *objective, const json_t *first)
{
    if (objective)
        table_add(table, STYLE_BOLD, "RANK");
    table_add(table, STYLE_BOLD, "ID");
    table_add(table, STYLE_BOLD, "STATE");
    if (objective)
        table_add(table, STYLE_BOLD, "%s", objective);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)member_of_trial(first, "parameters"), name, value)
        table_add(table, STYLE_BOLD, "%s", name);
    table_add_header(table, "TIME NOTE");
}

static void add_row(Table *table, const char *objective, const json_t *job, size_t place)
{
    const json_t *score = member_of_trial(job, "score");
    bool is_ranked = json_is_number(score) && job_is_in(job, "succeeded");
    if (objective)
        table_take(table, STYLE_PLAIN, is_ranked ? g_strdup_printf("%zu", place + 1) : NULL);
    table_take(table, STYLE_PLAIN, field_number(job, "id"));
    table_add(table, state_style(json_get_text(job, "state")), "%s", json_get_text(job, "state"));
    if (objective)
        table_take(table, STYLE_PLAIN,
                   json_is_number(score) ? g_strdup_printf("%g", json_number_value(score)) : NULL);
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)member_of_trial(job, "parameters"), name, value) {
        table_take(table, STYLE_PLAIN, json_to_bytes(value));
        table_cut_cell(table, VALUE_WIDTH);
    }
    table_take(table, STYLE_PLAIN, field_interval(job, "started_at", "ended_at"));
    char *note = job_is_in(job, "failed") ? job_describe_failure(job) : json_get_bytes(job, "message");
    if (note)
        table_take(table, STYLE_FAINT, note);
    table_end_row(table);
}

void trials_print(const json_t *sweep, const json_t *trials, size_t limit, FILE *stream)
{
    size_t count = json_array_size(trials);
    if (count == 0)
        return;
    g_autofree char *objective = json_get_bytes(json_object_get(sweep, "sweep"), "objective");
    g_autoptr(Table) table = table_new();
    add_header(table, objective, json_array_get(trials, 0));
    for (size_t place = 0; place < MIN(count, limit); place++)
        add_row(table, objective, json_array_get(trials, place), place);
    table_fit_terminal(table);
    table_print(table, stream);
    if (count > limit)
        print_note("The others are not shown; `%s trials %" PRId64 " --all` shows them.", g_get_prgname(),
                   job_id(sweep));
}

bool trials_print_best(Client *client, const json_t *job, FILE *stream, GError **error)
{
    if (json_get_number(json_object_get(job, "sweep"), "made") == 0)
        return true;
    g_autoptr(json_t) trials = trials_fetch(client, job, BEST_COUNT + 1, "", error);
    if (trials) {
        (void)fputc('\n', stream);
        trials_print(job, trials, BEST_COUNT, stream);
    }
    return trials != NULL;
}
