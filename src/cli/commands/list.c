/* stoker list */
#include <inttypes.h>

#include "cli/fields.h"
#include "cli/frameworks.h"
#include "cli/job_pages.h"
#include "cli/jobs.h"
#include "cli/outputs.h"
#include "cli/table.h"

enum {
    DEFAULT_LIMIT = 20,
    COMMAND_WIDTH = 36,
    TASKS_COLUMN = 3,
};

typedef struct JobTable {
    Table *table;
    bool has_rows;
    bool has_gangs;
    bool has_older;
    json_t *omitted; /* counts, by state */
} JobTable;

static const Option options[] = {
    {.names = "-a, --all", .help = "Every job"},
    {.names = "-n, --limit", .value = "COUNT", .help = "This many ended jobs (default: 20)"},
    {0},
};

/* Why it waits, why it failed, or what its upload lacks. The state says enough about the others. */
static char *job_note(const json_t *job)
{
    bool is_sweep = json_get_number(job, "trials") > 0;
    if (job_is_in(job, "failed") && !is_sweep)
        return job_describe_failure(job);
    if (!job_is_in(job, "succeeded") || is_sweep)
        return json_get_bytes(job, "message");
    g_autofree char *upload = outputs_are_stored(job) ? NULL : outputs_describe(job);
    return upload ? g_strconcat("the upload ", upload, NULL) : NULL;
}

static void add_row(Table *table, const json_t *job)
{
    const char *state = json_get_text(job, "state");
    table_add(table, STYLE_PLAIN, "%" PRId64, job_id(job));
    table_take(table, STYLE_PLAIN, json_get_bytes(job, "name"));
    table_take(table, state_style(state), g_strdup(state));
    table_add(table, STYLE_PLAIN, "%" PRId64, json_get_number(job, "size"));
    table_take(table, STYLE_PLAIN, field_interval(job, "submitted_at", NULL));
    table_take(table, STYLE_PLAIN, field_interval(job, "started_at", "ended_at"));
    table_take(table, STYLE_PLAIN, json_get_bytes(job, "command"));
    table_cut_cell(table, COMMAND_WIDTH);
    char *note = job_note(job);
    if (note)
        table_take(table, STYLE_FAINT, note);
    table_end_row(table);
}

static void add_page(void *data, json_t *page)
{
    JobTable *jobs = data;
    size_t index = 0;
    const json_t *job = NULL;
    json_array_foreach(json_object_get(page, "jobs"), index, job) {
        add_row(jobs->table, job);
        jobs->has_rows = true;
        jobs->has_gangs |= json_get_number(job, "size") > 1;
    }
    jobs->has_older |= json_get_flag(page, "has_older");
    json_object_update(jobs->omitted, json_object_get(page, "omitted"));
}

static void print_table(const JobTable *jobs)
{
    if (!jobs->has_gangs)
        table_hide_column(jobs->table, TASKS_COLUMN);
    table_fit_terminal(jobs->table);
    table_print(jobs->table, stdout);
    const char *state = NULL;
    const json_t *count = NULL;
    json_object_foreach(jobs->omitted, state, count)
        print_note("%" PRId64 " more jobs are %s; -s %s shows them.", (int64_t)json_integer_value(count),
                   state, state);
    if (jobs->has_older)
        print_note("Older jobs are not shown; --all shows them.");
}

/* Only a list that was asked for without any choice is abridged. */
static bool print_jobs(Call *call, const char *filter, int64_t limit, GError **error)
{
    g_autoptr(Table) table = table_new();
    g_autoptr(json_t) omitted = json_object();
    JobTable jobs = {table, .omitted = omitted};
    table_add_header(table, "ID NAME STATE TASKS AGE TIME COMMAND NOTE");
    g_autofree char *query =
        g_strconcat("&brief", *filter || limit == JOB_PAGES_ALL ? filter : "&abridged", NULL);
    if (!job_pages_visit(call->client, query, limit, add_page, &jobs, error))
        return false;
    if (jobs.has_rows || jobs.has_older)
        print_table(&jobs);
    else if (*filter)
        print_note("No job is in that %s.",
                   arguments_have(&call->arguments, "--status") ? "state" : "framework");
    else
        print_note("No jobs yet. Try `%s run echo hello`.", g_get_prgname());
    return true;
}

static bool list(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    int64_t limit = DEFAULT_LIMIT;
    g_autofree char *states = state_filter(arguments, error);
    g_autofree char *frameworks = states ? framework_filter(call, error) : NULL;
    if (!frameworks || !arguments_number(arguments, "--limit", &limit, error))
        return false;
    /* A framework's queue is Stoker's own, so that is where its jobs pend. */
    const char *queued = *frameworks && strstr(states, "=pending") ? "&state=queued" : "";
    g_autofree char *filter = g_strconcat(states, queued, frameworks, NULL);
    if (arguments_have(arguments, "--all"))
        limit = JOB_PAGES_ALL;
    return call->json ? job_pages_print_json(call->client, filter, limit, error)
                      : print_jobs(call, filter, limit, error);
}

const Command list_command = {
    .name = "list",
    .alias = "ls",
    .usage = "[FLAGS]",
    .summary = "List the unfinished jobs and the newest 20 others",
    .details =
        "The states are queued, pending, preparing, running, stopping, succeeded, failed and stopped.\n"
        "Of a state with over 100 unfinished jobs, it shows the 5 oldest and the 5 newest, and says so.\n"
        "With -s, -f, --all or --json none of them is left out.\n"
        "Frameworks have `framework list`, and a sweep's trials have `trials`.",
    .examples = "list -s running -s queued",
    .options = OPTION_TABLES(state_options, framework_filter_options, options, common_options),
    .run = list,
};
