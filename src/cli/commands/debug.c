/* stoker debug, and stoker link, which gives the link to a job's page again. */
#include <inttypes.h>

#include "cli/job_flags.h"
#include "cli/jobs.h"
#include "cli/page_link.h"
#include "cli/submission.h"

static const Option debug_options[] = {
    {"--idle-timeout", "TIME", "End it once it has been unused for this long, or `none`", "idle_timeout",
     NULL},
    {0},
};

static bool is_set_by_flag(const Arguments *arguments, const char *key)
{
    for (size_t index = 0; index < arguments->flags->len; index++) {
        const char *own = g_array_index(arguments->flags, Flag, index).option->key;
        if (own && g_str_has_prefix(own, key) && (!own[strlen(key)] || own[strlen(key)] == '.'))
            return true;
    }
    return false;
}

/* A training job's file gives its first task, less what runs there. A flag that cannot hold is refused later.
 */
static bool make_notebook(Submission *submission, const Arguments *arguments, GError **error)
{
    static const char *const dropped[] = {
        "run",   "module",  "args",     "launcher",     "replicas",   "processes",     "ports",
        "sweep", "retries", "retry_on", "hang_timeout", "min_failed", "min_succeeded", "interactive",
    };
    if (submission->spec->roles && !is_set_by_flag(arguments, "roles")) {
        g_autoptr(JobSpec) whole = submission->spec;
        submission->spec = job_spec_with_role(whole, json_object_iter_value(json_object_iter(whole->roles)));
        submission->spec->service = SPEC_UNSET;
    }
    g_autoptr(json_t) keys = json_pack("{sb}", "notebook", true);
    for (size_t index = 0; index < G_N_ELEMENTS(dropped); index++) {
        if (!is_set_by_flag(arguments, dropped[index]))
            json_object_set_new(keys, dropped[index], json_null());
    }
    return job_spec_read_json(submission->spec, keys, "debug", error);
}

static void explain(const json_t *job)
{
    const json_t *spec = json_object_get(job, "spec");
    const char *timeout = json_get_text(spec, "timeout");
    const char *idle_timeout = json_get_text(spec, "idle_timeout");
    print_note("The link works once; `%s link %" PRId64 "` gives another. Time limit: %s. Idle limit: %s.",
               g_get_prgname(), job_id(job), timeout ? timeout : "none",
               idle_timeout ? idle_timeout : "none");
}

static bool debug(Call *call, GError **error)
{
    g_auto(Submission) submission = {.spec = job_spec_new()};
    if (!submission_read_file_and_flags(&submission, call, arguments_word(&call->arguments, 0), error) ||
        !make_notebook(&submission, &call->arguments, error))
        return false;
    if (arguments_have(&call->arguments, "--dry-run"))
        return submission_send(&submission, call, error);
    g_autoptr(json_t) job = submission_post(&submission, call, error);
    if (!job)
        return false;
    g_autofree char *label = job_label(job);
    print_error("submitted job %s", label);
    submission_print_notes(call->client, job);
    if (!page_link_print(call, job, "", error) || !output_flush(error))
        return false;
    if (call->exit_status == EXIT_SUCCESS)
        explain(job);
    return true;
}

const Command debug_command = {
    .name = "debug",
    .usage = "[FILE] [FLAGS]",
    .summary = "Start JupyterLab in a new job, and print a link to it",
    .details =
        "The job is as `submit` would make it, less its command, and runs in your home on that cloud.\n"
        "JupyterLab is installed beside the job's Python if that has none. The job ends at its time\n"
        "limit (default: 4h), or when it has been unused for its idle limit (default: 1h).",
    .examples = "debug\n"
                "debug -d pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime -g 1 -t 8h\n"
                "debug job.yaml",
    .options = OPTION_TABLES(debug_options, job_options, submission_options, common_options),
    .most_words = 1,
    .run = debug,
};

static const Option link_options[] = {
    {.names = "--revoke",
     .help = "End all links to the job's pages, and shut out the browsers that have used one"},
    {0},
};

static bool revoke_links(Call *call, const json_t *job, GError **error)
{
    g_autofree char *target = job_target(job, "/link");
    g_autoptr(json_t) answer = client_call(call->client, "DELETE", target, NULL, error);
    g_autofree char *label = job_label(job);
    g_autofree char *count = count_describe(json_get_number(answer, "closed"), "page");
    if (answer && call->json)
        print_json(answer);
    else if (answer)
        print_result("closed %s of job %s", count, label);
    return answer != NULL;
}

static bool give_link(Call *call, GError **error)
{
    const char *port = arguments_word(&call->arguments, 1);
    bool revokes = arguments_have(&call->arguments, "--revoke");
    if (port && revokes)
        return error_set(error, ERROR_USAGE, "--revoke closes all pages of the job; leave out the port");
    if (port && !g_ascii_string_to_unsigned(port, 10, 1, G_MAXUINT16, NULL, NULL))
        return error_set(error, ERROR_USAGE, "give the job's port as a number from 1 to %d", G_MAXUINT16);
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job || revokes)
        return job && revoke_links(call, job, error);
    g_autofree char *task = task_filter(&call->arguments);
    g_autoptr(GString) query = g_string_new(task);
    if (port)
        query_append(query, "port", port);
    return page_link_print(call, job, query->str, error);
}

const Command link_command = {
    .name = "link",
    .usage = "JOB [PORT] [FLAGS]",
    .summary = "Print a link to a notebook, or to a web page that any job serves on a port",
    .details =
        "A link works once, within ten minutes. That browser can then use the page until the job ends.",
    .examples = "link notebook\n"
                "link train 6006",
    .options = OPTION_TABLES(link_options, task_options, common_options),
    .least_words = 1,
    .most_words = 2,
    .run = give_link,
};
