/* stoker list */
#include <inttypes.h>

#include "cli/fields.h"
#include "cli/frameworks.h"
#include "cli/jobs.h"
#include "cli/outputs.h"
#include "cli/table.h"

enum {
    DEFAULT_LIMIT = 20,
    COMMAND_WIDTH = 36,
};

static const Option options[] = {
    {.names = "-a, --all", .help = "Every job"},
    {.names = "-n, --limit", .value = "COUNT", .help = "This many ended jobs (default: 20)"},
    {0},
};

/* Why it waits, why it failed, or what its upload lacks. The state says enough about the others. */
static char *job_note(const json_t *job)
{
    bool is_sweep = json_is_object(json_object_get(job, "sweep"));
    if (job_is_in(job, "failed") && !is_sweep)
        return job_describe_failure(job);
    if (!job_is_in(job, "succeeded") || is_sweep)
        return json_get_bytes(job, "message");
    g_autofree char *upload = outputs_are_stored(job) ? NULL : outputs_describe(job);
    return upload ? g_strconcat("the upload ", upload, NULL) : NULL;
}

static void add_row(Table *table, const json_t *job, bool with_size)
{
    const char *state = json_get_text(job, "state");
    table_take(table, STYLE_PLAIN, field_number(job, "id"));
    table_take(table, STYLE_PLAIN, json_get_bytes(job, "name"));
    table_add(table, state_style(state), "%s", state);
    if (with_size)
        table_take(table, STYLE_PLAIN, field_number(job, "size"));
    table_take(table, STYLE_PLAIN, field_interval(job, "submitted_at", NULL));
    table_take(table, STYLE_PLAIN, field_interval(job, "started_at", "ended_at"));
    table_take(table, STYLE_PLAIN, json_get_bytes(job, "command"));
    table_cut_cell(table, COMMAND_WIDTH);
    char *note = job_note(job);
    if (note)
        table_take(table, STYLE_FAINT, note);
    table_end_row(table);
}

static void print_jobs(const json_t *jobs, int64_t limit)
{
    g_autoptr(Table) table = table_new();
    bool has_gangs = false;
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job)
        has_gangs |= json_get_number(job, "size") > 1;
    table_add_header(table, has_gangs ? "ID NAME STATE TASKS AGE TIME COMMAND NOTE"
                                      : "ID NAME STATE AGE TIME COMMAND NOTE");
    int64_t ended = 0;
    json_array_foreach(jobs, index, job) {
        if (!job_has_ended(job) || ++ended <= limit)
            add_row(table, job, has_gangs);
    }
    table_fit_terminal(table);
    table_print(table, stdout);
    if (ended > limit)
        print_note("Older jobs are not shown; --all shows them.");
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

    /* The table asks for one job more than it shows, to learn whether there are older ones. */
    bool all = arguments_have(arguments, "--all");
    g_autofree char *target = all ? g_strconcat("/jobs?all=true", filter, NULL)
                                  : g_strdup_printf("/jobs?limit=%" PRId64 "%s", limit + !call->json, filter);
    g_autoptr(json_t) jobs = client_call(call->client, "GET", target, NULL, error);
    if (!jobs)
        return false;
    if (call->json)
        print_json(jobs);
    else if (json_array_size(jobs) > 0)
        print_jobs(jobs, all ? G_MAXINT64 : limit);
    else if (*filter)
        print_note("No job is in that %s.", *states ? "state" : "framework");
    else
        print_note("No jobs yet. Try `%s run echo hello`.", g_get_prgname());
    return true;
}

const Command list_command = {
    .name = "list",
    .alias = "ls",
    .usage = "[FLAGS]",
    .summary = "List the unfinished jobs and the newest 20 others",
    .details =
        "The states are queued, pending, preparing, running, stopping, succeeded, failed and stopped.\n"
        "Frameworks have `framework list`, and a sweep's trials have `trials`.",
    .examples = "list -s running -s queued",
    .options = OPTION_TABLES(state_options, framework_filter_options, options, common_options),
    .run = list,
};
