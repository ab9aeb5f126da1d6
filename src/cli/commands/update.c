/* stoker update */
#include "cli/fields.h"
#include "cli/job_flags.h"
#include "cli/jobs.h"

static const Option options[] = {
    {"-t, --timeout", "TIME", "The new timeout, counted from the job's start, or `none`", "timeout", NULL},
    {"--priority", "NUMBER", "The new priority; higher ones leave the queue first", "priority", NULL},
    {0},
};

static json_t *read_changes(const Arguments *arguments, GError **error)
{
    /* A trial on an empty spec refuses a bad value as a usage error, in the flag's name. */
    g_autoptr(JobSpec) trial = job_spec_new();
    if (!job_flags_apply(trial, arguments, 1, error))
        return NULL;
    g_autoptr(json_t) changes = json_object();
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (flag->option->key)
            json_object_set_new(changes, flag->option->key, json_from_bytes(flag->value));
    }
    if (json_object_size(changes) > 0)
        return g_steal_pointer(&changes);
    error_set(error, ERROR_USAGE, "say what to change, with --timeout or --priority");
    return NULL;
}

static void print_settings(const json_t *job)
{
    g_autofree char *label = job_label(job);
    g_autofree char *timeout = field_duration(job, "timeout");
    g_autofree char *priority = field_number(job, "priority");
    print_result("job %s has timeout %s and priority %s", label, timeout ? timeout : "none", priority);
}

static bool update(Call *call, GError **error)
{
    g_autoptr(json_t) changes = read_changes(&call->arguments, error);
    g_autoptr(json_t) job =
        changes ? job_fetch(call->client, arguments_word(&call->arguments, 0), error) : NULL;
    if (!job)
        return false;
    g_autofree char *target = job_target(job, "");
    g_autoptr(json_t) updated = client_call(call->client, "PATCH", target, changes, error);
    if (updated && call->json)
        print_json(updated);
    else if (updated)
        print_settings(updated);
    return updated != NULL;
}

const Command update_command = {
    .name = "update",
    .usage = "JOB FLAGS",
    .summary = "Change an unfinished job's timeout or priority",
    .examples = "update linear -t 24h\n"
                "update 7 --priority 10",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = update,
};
