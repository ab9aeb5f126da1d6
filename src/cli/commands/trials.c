/* stoker trials */
#include <inttypes.h>

#include "cli/jobs.h"
#include "cli/trial_table.h"

enum {
    DEFAULT_LIMIT = 50,
};

static const Option options[] = {
    {.names = "-a, --all", .help = "Every trial"},
    {.names = "-n, --limit", .value = "COUNT", .help = "The best so many (default: 50, or all with --json)"},
    {0},
};

static bool show_trials(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    int64_t limit = call->json || arguments_have(arguments, "--all") ? INT64_MAX : DEFAULT_LIMIT;
    g_autofree char *filter = state_filter(arguments, error);
    if (!filter || !arguments_number(arguments, "--limit", &limit, error))
        return false;
    g_autoptr(json_t) sweep = job_fetch(call->client, arguments_word(arguments, 0), error);
    if (!sweep)
        return false;
    if (!json_is_object(json_object_get(sweep, "sweep")))
        return error_set(error, ERROR_INVALID, "job %" PRId64 " is no sweep; `sweep:` or --sweep makes one",
                         job_id(sweep));
    g_autoptr(json_t) trials = trials_fetch_ranked(call->client, sweep, filter, error);
    if (!trials)
        return false;
    while (call->json && json_array_size(trials) > (size_t)limit)
        json_array_remove(trials, json_array_size(trials) - 1);
    if (call->json)
        print_json(trials);
    else if (json_array_size(trials) == 0)
        print_note("It has no %strial yet.", *filter ? "such " : "");
    else
        trials_print(sweep, trials, (size_t)limit, stdout);
    return true;
}

const Command trials_command = {
    .name = "trials",
    .usage = "SWEEP [FLAGS]",
    .summary = "Rank the trials of a sweep",
    .details = "Each trial is a job, which every other command takes by its id or name.",
    .examples = "trials tune -n 5\n"
                "trials tune -s failed",
    .options = OPTION_TABLES(state_options, options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = show_trials,
};
