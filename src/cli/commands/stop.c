/* stoker stop */
#include <inttypes.h>

#include "cli/frameworks.h"
#include "cli/jobs.h"

#define WAIT_QUERY "?wait=true&while_reachable=true"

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
        print_result("%s %s stopped", job_noun(job), label);
    else if (job_has_ended(job))
        print_result("%s %s had already %s", job_noun(job), label, json_get_text(job, "state"));
    else if (waited && message)
        print_result("%s %s will be stopped later, since %s", job_noun(job), label, message);
    else
        print_result("%s %s is stopping", job_noun(job), label);
}

/* Their processes are gone, but their logs may still be on the way. */
static void see_out_tenants(const Call *call, const json_t *framework)
{
    g_autofree char *query = g_strdup_printf("/jobs?limit=0&framework=%" PRId64, job_id(framework));
    g_autoptr(json_t) tenants = client_call(call->client, "GET", query, NULL, NULL);
    for (size_t index = 0; index < json_array_size(tenants); index++) {
        g_autofree char *target = job_target(json_array_get(tenants, index), WAIT_QUERY);
        json_decref(client_call(call->client, "GET", target, NULL, NULL));
    }
}

static json_t *see_out(Call *call, json_t *job, GError **error)
{
    g_autofree char *label = job_label(job);
    g_autofree char *target = job_target(job, WAIT_QUERY);
    slow_note_set("Waiting for %s %s to end; `%s stop --now %" PRId64 "` kills it.", job_noun(job), label,
                  g_get_prgname(), job_id(job));
    bool waits = !arguments_have(&call->arguments, "--no-wait") && !job_has_ended(job);
    json_t *latest = waits ? client_call(call->client, "GET", target, NULL, error) : json_incref(job);
    if (waits && json_get_text(latest, "type") && job_has_ended(latest))
        see_out_tenants(call, latest);
    slow_note_cancel();
    if (latest && !call->json)
        print_outcome(latest, waits);
    return latest;
}

/* Takes over the jobs, which may be NULL. */
static bool stop_chosen(Call *call, json_t *chosen)
{
    g_autoptr(json_t) jobs = chosen;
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

static bool stop(Call *call, GError **error)
{
    return stop_chosen(call, jobs_choose(call, error));
}

static bool stop_frameworks(Call *call, GError **error)
{
    return stop_chosen(call, frameworks_choose(call, error));
}

const Command framework_stop_command = {
    .name = "framework stop",
    .usage = "FRAMEWORK...",
    .summary = "Give back a framework's nodes",
    .details = "Its jobs get TERM, and end with the cause framework-ended. Their logs and files stay.",
    .examples = "framework stop 1",
    .options = OPTION_TABLES(options, common_options),
    .most_words = ANY_WORDS,
    .run = stop_frameworks,
};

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
