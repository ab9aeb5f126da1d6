/* stoker stop */
#include <inttypes.h>

#include "cli/jobs.h"

static const Option options[] = {
    {.names = "--now", .help = "Send KILL at once, without the grace period"},
    {.names = "--no-wait", .help = "Return without waiting for the end"},
    {0},
};

static json_t *ask_to_stop(Call *call, json_t *job, GError **error)
{
    bool now = arguments_have(&call->arguments, "--now");
    g_autofree char *target = job_target(job, now ? "/stop?now=true" : "/stop");
    return client_call(call->client, "POST", target, NULL, error);
}

static void print_outcome(const json_t *job, bool waited)
{
    g_autofree char *label = job_label(job);
    g_autofree char *message = json_get_bytes(job, "message");
    if (job_is_in(job, "stopped"))
        print_result("job %s stopped", label);
    else if (job_has_ended(job))
        print_result("job %s had already %s", label, json_get_text(job, "state"));
    else if (waited && message)
        print_result("job %s will be stopped later, since %s", label, message);
    else
        print_result("job %s is stopping", label);
}

static json_t *see_out(Call *call, json_t *job, GError **error)
{
    g_autofree char *label = job_label(job);
    g_autofree char *target = job_target(job, "?wait=true&while_reachable=true");
    slow_note_set("Waiting for job %s to end; `%s stop --now %" PRId64 "` kills it.", label, g_get_prgname(),
                  job_id(job));
    bool waits = !arguments_have(&call->arguments, "--no-wait") && !job_has_ended(job);
    json_t *latest = waits ? client_call(call->client, "GET", target, NULL, error) : json_incref(job);
    slow_note_cancel();
    if (latest && !call->json)
        print_outcome(latest, waits);
    return latest;
}

static bool stop(Call *call, GError **error)
{
    g_autoptr(json_t) jobs = jobs_choose(call, error);
    if (!jobs)
        return false;
    /* All are asked before any is waited for, so their grace periods run side by side. */
    jobs_put_queued_first(jobs);
    g_autoptr(json_t) asked = jobs_act(call, jobs, ask_to_stop);
    g_autoptr(json_t) stopped = jobs_act(call, asked, see_out);
    if (call->json)
        print_json(stopped);
    return true;
}

const Command stop_command = {
    .name = "stop",
    .alias = "cancel",
    .usage = "JOB... | -s STATE",
    .summary = "Stop jobs, keeping their logs and files",
    .details = "Every process of the job gets TERM, and KILL once its grace period has passed.",
    .examples = "stop linear\n"
                "stop -s queued",
    .options = OPTION_TABLES(state_options, options, common_options),
    .most_words = ANY_WORDS,
    .run = stop,
};
