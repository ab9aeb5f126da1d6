/* stoker server notify: one try at telling a job's webhook of its end (server/notification.h). */
#include "cli/chore.h"
#include "cli/jobs.h"
#include "cli/output.h"
#include "storage/libcurl.h"

enum {
    WEBHOOK_SECONDS = 30,
};

static const Option options[] = {
    {.names = "--again", .help = "Leave out the command, which an earlier try has run"},
    {0},
};

/* The spec stays out of it, since its variables may be secrets. Chat services show `text`. */
static char *make_payload(const json_t *job)
{
    g_autoptr(json_t) payload = json_copy((json_t *)job);
    g_autofree char *text = job_describe_outcome(job);
    json_object_del(payload, "spec");
    json_object_set_new(payload, "text", json_from_bytes(text));
    return json_to_text(payload);
}

/* The webhook */

static size_t drop_answer(const char *bytes G_GNUC_UNUSED, size_t size, size_t count,
                          void *unused G_GNUC_UNUSED)
{
    return size * count;
}

static bool judge_answer(CURLcode result, long status, GError **error)
{
    if (result != CURLE_OK)
        return error_set(error, ERROR_UNREACHABLE, "the webhook did not answer: %s",
                         libcurl.easy_strerror(result));
    bool may_pass = status >= 500 || status == 408 || status == 429;
    return status / 100 == 2 || error_set(error, may_pass ? ERROR_UNREACHABLE : ERROR_FAILED,
                                          "the webhook answered with the status %ld", status);
}

/* Its address is a secret to many services, so no message has it. A redirect is a failure. */
static bool post(const char *address, const char *payload, GError **error)
{
    if (!libcurl_load(error))
        return false;
    CURL *curl = libcurl.easy_init();
    struct curl_slist *headers = libcurl.slist_append(NULL, "Content-Type: application/json");
    libcurl.easy_setopt(curl, CURLOPT_URL, address);
    libcurl.easy_setopt(curl, CURLOPT_USERAGENT, "stoker/" STOKER_VERSION);
    libcurl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    libcurl.easy_setopt(curl, CURLOPT_POSTFIELDS, payload);
    libcurl.easy_setopt(curl, CURLOPT_TIMEOUT, (long)WEBHOOK_SECONDS);
    libcurl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, drop_answer);
    CURLcode result = libcurl.easy_perform(curl);
    long status = 0;
    (void)libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    libcurl.easy_cleanup(curl);
    libcurl.slist_free_all(headers);
    return judge_answer(result, status, error);
}

/* The command */

static json_t *describe_variables(const json_t *job)
{
    static const char *const members[][2] = {
        {"STOKER_JOB_ID", "id"},   {"STOKER_JOB_NAME", "name"},     {"STOKER_STATE", "state"},
        {"STOKER_CAUSE", "cause"}, {"STOKER_CATEGORY", "category"}, {"STOKER_EXIT_CODE", "exit_code"},
    };
    g_autofree char *summary = job_describe_outcome(job);
    g_auto(GStrv) variables = g_environ_setenv(NULL, "STOKER_SUMMARY", summary, TRUE);
    for (size_t index = 0; index < G_N_ELEMENTS(members); index++) {
        const json_t *member = json_object_get(job, members[index][1]);
        g_autofree char *value = json_is_integer(member) ? json_to_text(member) : json_to_bytes(member);
        variables = g_environ_setenv(variables, members[index][0], value ? value : "", TRUE);
    }
    return json_from_strings(variables);
}

static json_t *describe_command(const json_t *job, json_t *code, const char *payload)
{
    json_t *folder = json_get_flag(job, "remote") ? NULL : json_object_get(job, "workdir");
    return json_pack("{sO sO* so so}", "code", code, "folder", folder, "input", json_from_bytes(payload),
                     "variables", describe_variables(job));
}

static bool notify(Call *call, json_t *report, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    const json_t *keys = json_object_get(json_object_get(job, "spec"), "notify");
    json_t *code = json_object_get(keys, "command");
    g_autofree char *address = json_get_bytes(keys, "webhook");
    g_autofree char *payload = make_payload(job);
    if (code && !arguments_have(&call->arguments, "--again"))
        json_object_set_new(report, "command", describe_command(job, code, payload));
    return !address || post(address, payload, error);
}

static bool run_notifier(Call *call, GError **error G_GNUC_UNUSED)
{
    chore_attach(call);
    g_autoptr(json_t) report = json_object();
    g_autoptr(GError) failure = NULL;
    const char *result = notify(call, report, &failure)         ? "done"
                         : error_is(failure, ERROR_UNREACHABLE) ? "delayed"
                                                                : "failed";
    json_object_set_new(report, "result", json_string(result));
    if (failure)
        json_object_set_new(report, "message", json_from_bytes(failure->message));
    print_json_line(report);
    return true;
}

const Command server_notify_command = {
    .name = "server notify",
    .usage = "JOB [FLAGS]",
    .summary = "Tell of a job's end, for the server",
    .hidden = true,
    .examples = "server notify 7",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 1,
    .venue = VENUE_HERE,
    .run = run_notifier,
};
