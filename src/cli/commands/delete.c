/* stoker delete */
#include "cli/jobs.h"

static const Option options[] = {
    {.names = "--outputs", .help = "Also delete the files that the job made"},
    {0},
};

static void print_deleted(const json_t *answer, bool wanted_outputs_gone)
{
    g_autofree char *label = job_label(answer);
    g_autofree char *deferred = json_get_bytes(answer, "deferred");
    if (deferred)
        print_result("job %s will be deleted later, since %s", label, deferred);
    else
        print_result("job %s deleted", label);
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
        slow_note_set("Waiting for job %s to end.", label);
    json_t *answer = client_call(call->client, "DELETE", target, NULL, &failure);
    slow_note_cancel();
    /* It was there a moment ago: a try whose answer was lost has deleted it, or another command has. */
    if (error_is(failure, ERROR_NOT_FOUND))
        answer = json_pack("{sO sO s[] sb}", "id", json_object_get(job, "id"), "name",
                           json_object_get(job, "name"), "kept", "shared", false);
    else if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    if (answer && !call->json)
        print_deleted(answer, outputs);
    return answer;
}

static bool delete_jobs(Call *call, GError **error)
{
    g_autoptr(json_t) jobs = jobs_choose(call, error);
    if (!jobs)
        return false;
    jobs_put_queued_first(jobs);
    g_autoptr(json_t) deleted = jobs_act(call, jobs, delete_job);
    if (call->json)
        print_json(deleted);
    return true;
}

const Command delete_command = {
    .name = "delete",
    .alias = "rm",
    .usage = "JOB... | -s STATE",
    .summary = "Delete jobs and their logs, stopping them first",
    .details = "The files that a job made stay, and the command says where, unless --outputs is given.",
    .examples = "delete linear\n"
                "delete -s failed --outputs",
    .options = OPTION_TABLES(state_options, options, common_options),
    .most_words = ANY_WORDS,
    .run = delete_jobs,
};
