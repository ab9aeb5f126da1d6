/* stoker server notify: one try at telling a job's webhook and command of its end. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "cli/chore.h"
#include "cli/jobs.h"
#include "storage/libcurl.h"

enum {
    WEBHOOK_SECONDS = 30,
    COMMAND_SECONDS = 300,
    QUOTED_OUTPUT_LIMIT = 300,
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

/* Its address is a secret to many services, so no message has it. */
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

static volatile sig_atomic_t command_group;

static void kill_command(int number G_GNUC_UNUSED)
{
    (void)kill(-command_group, SIGKILL);
}

static void lead_group(void *unused G_GNUC_UNUSED)
{
    (void)setpgid(0, 0);
}

static char **make_environment(const json_t *job)
{
    static const char *const variables[][2] = {
        {"STOKER_JOB_ID", "id"},   {"STOKER_JOB_NAME", "name"},     {"STOKER_STATE", "state"},
        {"STOKER_CAUSE", "cause"}, {"STOKER_CATEGORY", "category"}, {"STOKER_EXIT_CODE", "exit_code"},
    };
    char **environment = g_get_environ();
    for (size_t index = 0; index < G_N_ELEMENTS(variables); index++) {
        const json_t *member = json_object_get(job, variables[index][1]);
        g_autofree char *value = json_is_integer(member) ? json_to_text(member) : json_to_bytes(member);
        environment = g_environ_setenv(environment, variables[index][0], value ? value : "", TRUE);
    }
    g_autofree char *summary = job_describe_outcome(job);
    return g_environ_setenv(environment, "STOKER_SUMMARY", summary, TRUE);
}

static char *choose_folder(const json_t *job)
{
    g_autofree char *workdir = json_get_flag(job, "remote") ? NULL : json_get_bytes(job, "workdir");
    return g_strdup(workdir && g_file_test(workdir, G_FILE_TEST_IS_DIR) ? workdir : g_get_home_dir());
}

static bool explain_failure(int status, int output, GError **error)
{
    char tail[QUOTED_OUTPUT_LIMIT + 1] = "";
    (void)!pread(output, tail, QUOTED_OUTPUT_LIMIT, MAX(lseek(output, 0, SEEK_END) - QUOTED_OUTPUT_LIMIT, 0));
    g_autofree char *words = text_escape(g_strstrip(tail));
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_FAILED, "its command was killed, as it is after %d seconds",
                         COMMAND_SECONDS);
    return error_set(error, ERROR_FAILED, "its command exited with %d%s%s", WEXITSTATUS(status),
                     *words ? ": " : "", words);
}

static bool run_command_for(const json_t *job, const char *code, const char *payload, GError **error)
{
    AUTO_CLOSE input = memfd_create("payload", MFD_CLOEXEC);
    AUTO_CLOSE output = memfd_create("output", MFD_CLOEXEC);
    if (input < 0 || output < 0 || pwrite(input, payload, strlen(payload), 0) < 0)
        return error_set_errno(error, errno, "prepare its command");
    g_autofree char *folder = choose_folder(job);
    g_autofree char *bash = g_find_program_in_path("bash");
    g_auto(GStrv) environment = make_environment(job);
    GPid child = 0;
    if (!g_spawn_async_with_fds(folder, (char *[]){bash ? bash : "/bin/sh", "-c", (char *)code, NULL},
                                environment, G_SPAWN_DO_NOT_REAP_CHILD, lead_group, NULL, &child, input,
                                output, output, error))
        return false;
    command_group = child;
    (void)sigaction(SIGALRM, &(struct sigaction){.sa_handler = kill_command}, NULL);
    (void)alarm(COMMAND_SECONDS);
    int status = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    (void)alarm(0);
    return status == 0 || explain_failure(status, output, error);
}

/* Only the webhook is tried again, so its failure decides the result. */
static bool notify(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    const json_t *keys = json_object_get(json_object_get(job, "spec"), "notify");
    g_autofree char *code =
        arguments_have(&call->arguments, "--again") ? NULL : json_get_bytes(keys, "command");
    g_autofree char *address = json_get_bytes(keys, "webhook");
    g_autofree char *payload = make_payload(job);
    bool is_posted = !address || post(address, payload, error);
    g_autoptr(GError) failure = NULL;
    if (!code || run_command_for(job, code, payload, &failure))
        return is_posted;
    if (is_posted)
        return error_set(error, ERROR_FAILED, "%s", failure->message);
    g_prefix_error(error, "%s; ", failure->message);
    return false;
}

static bool run_notifier(Call *call, GError **error G_GNUC_UNUSED)
{
    chore_attach(call);
    g_autoptr(GError) failure = NULL;
    const char *result = notify(call, &failure)                 ? "done"
                         : error_is(failure, ERROR_UNREACHABLE) ? "delayed"
                                                                : "failed";
    g_autoptr(json_t) report = json_pack("{ss so*}", "result", result, "message",
                                         failure ? json_from_bytes(failure->message) : NULL);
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
