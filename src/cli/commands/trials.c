/* stoker trials */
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
    /* The table asks for one more than it shows, to learn whether there are others. */
    int64_t asked = MIN(limit, INT64_MAX - 1) + !call->json;
    g_autoptr(json_t) trials = sweep ? trials_fetch(call->client, sweep, asked, filter, error) : NULL;
    if (!trials)
        return false;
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
