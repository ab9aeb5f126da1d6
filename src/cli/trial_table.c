#include "cli/trial_table.h"

#include <inttypes.h>
#include <math.h>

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

static double cost_of(const json_t *job, bool maximize)
{
    const json_t *score = member_of_trial(job, "score");
    return !json_is_number(score) ? INFINITY
           : maximize             ? -json_number_value(score)
                                  : json_number_value(score);
}

/* The score of one that ended early says little beside that of one that finished. */
static int tier_of(const json_t *job)
{
    return job_is_in(job, "succeeded") ? 0 : !job_has_ended(job) ? 1 : job_is_in(job, "stopped") ? 2 : 3;
}

static int compare_trials(const void *one, const void *other, void *sweep)
{
    const json_t *first = *(json_t *const *)one;
    const json_t *second = *(json_t *const *)other;
    bool maximize = json_get_flag(sweep, "maximize");
    if (tier_of(first) != tier_of(second))
        return tier_of(first) - tier_of(second);
    if (cost_of(first, maximize) != cost_of(second, maximize))
        return cost_of(first, maximize) < cost_of(second, maximize) ? -1 : 1;
    return (job_id(first) > job_id(second)) - (job_id(first) < job_id(second));
}

json_t *trials_fetch_ranked(Client *client, const json_t *sweep, const char *filter, GError **error)
{
    g_autofree char *target = g_strdup_printf("/jobs?all=true&sweep=%" PRId64 "%s", job_id(sweep), filter);
    g_autoptr(json_t) trials = client_call(client, "GET", target, NULL, error);
    if (!trials)
        return NULL;
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (size_t index = 0; index < json_array_size(trials); index++)
        g_ptr_array_add(order, json_array_get(trials, index));
    g_ptr_array_sort_with_data(order, compare_trials, json_object_get(sweep, "sweep"));
    json_t *ranked = json_array();
    for (guint index = 0; index < order->len; index++)
        json_array_append(ranked, order->pdata[index]);
    return ranked;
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
        print_note("%zu more are not shown; `%s trials %" PRId64 " --all` shows them.", count - limit,
                   g_get_prgname(), job_id(sweep));
}

bool trials_print_best(Client *client, const json_t *job, FILE *stream, GError **error)
{
    if (json_get_number(json_object_get(job, "sweep"), "made") == 0)
        return true;
    g_autoptr(json_t) trials = trials_fetch_ranked(client, job, "", error);
    if (trials) {
        (void)fputc('\n', stream);
        trials_print(job, trials, BEST_COUNT, stream);
    }
    return trials != NULL;
}
