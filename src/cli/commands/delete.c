/* stoker delete */
#include "cli/fields.h"
#include "cli/frameworks.h"
#include "cli/jobs.h"

#include <inttypes.h>

static const Option options[] = {
    {.names = "--outputs", .help = "Also delete the files that the job made"},
    {.names = "-a, --all", .help = "All that have ended"},
    {.names = "--force", .help = "With --all, the unfinished ones too"},
    {0},
};

static void print_deleted(const char *noun, const json_t *answer, bool wanted_outputs_gone)
{
    g_autofree char *label = job_label(answer);
    g_autofree char *deferred = json_get_bytes(answer, "deferred");
    if (deferred)
        print_result("%s %s will be deleted later, since %s", noun, label, deferred);
    else
        print_result("%s %s deleted", noun, label);
    bool shared = wanted_outputs_gone && json_get_flag(answer, "shared");
    size_t index;
    json_t *folder;
    json_array_foreach(json_object_get(answer, "kept"), index, folder) {
        g_autofree char *path = json_to_bytes(folder);
        print_result("  its files stay in %s%s", path, shared ? ", since another job uses them" : "");
    }
}

static json_t *delete_job(Call *call, json_t *job, GError **error)
{
    bool outputs = arguments_have(&call->arguments, "--outputs");
    g_autofree char *target = job_target(job, outputs ? "?outputs=true" : "");
    g_autofree char *label = job_label(job);
    g_autoptr(GError) failure = NULL;
    if (!job_has_ended(job))
        slow_note_set("Waiting for %s %s to end.", job_noun(job), label);
    json_t *answer = client_call(call->client, "DELETE", target, NULL, &failure);
    slow_note_cancel();
    /* It was there a moment ago: a try whose answer was lost has deleted it, or another command has. */
    if (error_is(failure, ERROR_NOT_FOUND))
        answer = json_pack("{sO sO s[] sb}", "id", json_object_get(job, "id"), "name",
                           json_object_get(job, "name"), "kept", "shared", false);
    else if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    if (answer && !call->json)
        print_deleted(job_noun(job), answer, outputs);
    return answer;
}

static json_t *choose_all(Call *call, const char *query, GError **error)
{
    const Arguments *arguments = &call->arguments;
    if (arguments->words->len > 0 || arguments_have(arguments, "--status")) {
        error_set(error, ERROR_USAGE, "--all chooses by itself; leave it out, or the rest");
        return NULL;
    }
    const char *states =
        arguments_have(arguments, "--force") ? "" : "&state=succeeded&state=failed&state=stopped";
    g_autofree char *filter = g_strconcat(query, states, NULL);
    return jobs_choose_all(call, filter, error);
}

/* Takes over the jobs, which may be NULL. */
static bool delete_chosen(Call *call, json_t *chosen)
{
    g_autoptr(json_t) jobs = chosen;
    if (!jobs)
        return false;
    jobs_put_queued_first(jobs);
    g_autoptr(json_t) deleted = jobs_act(call, jobs, delete_job);
    if (call->json)
        print_json(deleted);
    return true;
}

static bool delete_jobs(Call *call, GError **error)
{
    bool all = arguments_have(&call->arguments, "--all");
    return delete_chosen(call, all ? choose_all(call, "", error) : jobs_choose(call, error));
}

static bool delete_frameworks(Call *call, GError **error)
{
    bool all = arguments_have(&call->arguments, "--all");
    return delete_chosen(call,
                         all ? choose_all(call, "&frameworks=true", error) : frameworks_choose(call, error));
}

/* A job's own framework follows it. */
static json_t *with_own_frameworks(Call *call, json_t *chosen)
{
    g_autoptr(json_t) jobs = chosen;
    json_t *pairs = jobs ? json_array() : NULL;
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job) {
        g_autofree char *id = field_number(job, "framework");
        if (id && json_get_flag(job, "paired")) {
            json_array_append(pairs, job);
            json_array_append_new(pairs, job_fetch(call->client, id, NULL));
        } else if (call->arguments.words->len > 0) {
            print_error("%" PRId64 " is no rayjob; `%s delete` deletes any job", job_id(job),
                        g_get_prgname());
            call->exit_status = EXIT_FAILURE;
        }
    }
    return pairs;
}

static bool delete_rayjobs(Call *call, GError **error)
{
    bool all = arguments_have(&call->arguments, "--all");
    return delete_chosen(
        call, with_own_frameworks(call, all ? choose_all(call, "", error) : jobs_choose(call, error)));
}

const Command framework_delete_command = {
    .name = "framework delete",
    .usage = "FRAMEWORK... | --all",
    .summary = "Delete frameworks and their logs, stopping them first",
    .details = "The jobs that ran in them stay.",
    .examples = "framework delete 1",
    .options = OPTION_TABLES(options, common_options),
    .most_words = ANY_WORDS,
    .run = delete_frameworks,
};

const Command rayjob_delete_command = {
    .name = "rayjob delete",
    .usage = "JOB... | --all",
    .summary = "Delete such jobs and their frameworks",
    .examples = "rayjob delete 2",
    .options = OPTION_TABLES(options, common_options),
    .most_words = ANY_WORDS,
    .run = delete_rayjobs,
};

const Command delete_command = {
    .name = "delete",
    .alias = "rm",
    .usage = "JOB... | -s STATE | --all",
    .summary = "Delete jobs and their logs, stopping them first",
    .details = "The files that a job made stay, and the command says where, unless --outputs is given.",
    .examples = "delete linear\n"
                "delete -s failed --outputs",
    .options = OPTION_TABLES(state_options, options, common_options),
    .most_words = ANY_WORDS,
    .run = delete_jobs,
};
