#include "cli/submission.h"

#include <inttypes.h>

#include "cli/dry_run.h"
#include "cli/follow.h"
#include "cli/jobs.h"
#include "cli/server_control.h"

const Option submission_options[] = {
    {.names = "--dry-run", .help = "Print the job and its plan, and submit nothing"},
    {0},
};

void submission_clear(Submission *submission)
{
    g_clear_pointer(&submission->spec, job_spec_free);
    g_clear_pointer(&submission->earlier_folder, g_free);
    g_clear_pointer(&submission->files_finish, g_free);
    g_clear_pointer(&submission->job, json_decref);
}

void submission_print_notes(const Client *client, const json_t *job)
{
    g_autofree char *reason = job_is_in(job, "queued") ? json_get_bytes(job, "message") : NULL;
    if (reason)
        print_error("%s %" PRId64 " is queued: %s", job_noun(job), job_id(job), reason);
    if (json_get_flag(job, "hidden_gpus"))
        print_error("the %s asked for no GPU, so it sees none; -g 1 asks for one", job_noun(job));
    if (json_get_flag(job, "files_are_fetched"))
        print_error(
            "%s has no `storage`, so the job needs the server to start, and again to keep its log and files",
            json_get_text(job, "cloud"));
    else if (json_get_flag(job, "remote"))
        print_error(
            "the %s needs the server until it is handed to %s; then only its log and state wait for it",
            job_noun(job), json_get_number(job, "framework") ? "its framework" : json_get_text(job, "cloud"));
    if (json_get_flag(job, "remote") &&
        (json_get_number(job, "retries") || json_is_object(json_object_get(job, "sweep"))))
        print_error("%s are started by the server, so they wait for it too",
                    json_get_number(job, "retries") ? "further attempts" : "its trials");
    if (json_get_flag(job, "paired"))
        print_error("framework %" PRId64 " is launched for it, and ends with it",
                    json_get_number(job, "framework"));
    if (json_get_flag(job, "remote") && json_is_object(json_object_get(job, "upload")))
        print_error("its outputs are uploaded by the server, so they wait for it too");
    if (server_config_is_stale(client))
        print_error("config.yaml is newer than the server; `stoker server restart` applies it");
}

static void warn_of_slurm_options(const JobSpec *spec, const json_t *job)
{
    g_autofree char *options = slurm_options_describe(&spec->slurm);
    if (*options && !json_get_text(job, "scheduler"))
        print_error("cloud %s is not Slurm, so these are ignored: %s", json_get_text(job, "cloud"), options);
}

/* Another platform's file is translated even if the job is too large for the cloud. */
static bool show_dry_run(Submission *submission, Call *call, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    g_autoptr(json_t) answer = submission_post(submission, call, &refusal);
    if (error_is(refusal, ERROR_INVALID) && submission->dialect && submission->dialect->is_foreign) {
        print_error("as it is, it would be refused: %s", refusal->message);
        answer = json_pack("{so so}", "spec", job_spec_to_json(submission->spec), "refusal",
                           json_from_bytes(refusal->message));
    }
    if (!answer)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return answer && dry_run_print(call, answer, error);
}

bool submission_send(Submission *submission, Call *call, GError **error)
{
    if (arguments_have(&call->arguments, "--dry-run"))
        return show_dry_run(submission, call, error);
    g_autoptr(json_t) answer = submission_post(submission, call, error);
    if (!answer)
        return false;

    submission->job = json_incref(answer);
    if (submission->follow)
        follow_announce(answer);
    else if (call->json)
        print_json(answer);
    else
        printf("%" PRId64 "\n", job_id(answer));
    submission_print_notes(call->client, answer);
    if (submission->dialect == &sbatch_dialect)
        warn_of_slurm_options(submission->spec, answer);
    return !submission->follow || follow_to_end(call, answer, error);
}
