#include "cli/page_link.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/jobs.h"
#include "cli/log_printer.h"

#define LOOPBACK_ORIGIN "http://127.0.0.1:"

enum {
    LAST_LINES = 15,
    END_LOOKS = 200,
    END_LOOK_MICROSECONDS = 100 * 1000,
    FORWARD_TRIES = 5,
    FIRST_SPARE_PORT = 20000,
    LAST_SPARE_PORT = 30000,
};

static bool report_end(Call *call, const json_t *job, bool shows_log, GError **error)
{
    LogPrinter printer = log_printer_make(STDERR_FILENO);
    LogQuery query = {.lines = LAST_LINES, .process = LOG_NONE};
    /* The log ends with the outcome. */
    if (shows_log && log_read(call->client, job, &query, &log_printer_sink, &printer, NULL)) {
        call->exit_status = EXIT_FAILURE;
        return true;
    }
    g_autofree char *outcome = job_describe_outcome(job);
    return error_set(error, ERROR_CONFLICT, "%s; only a running job has pages", outcome);
}

/* The server's loopback is not this machine's, so the login's connection carries the port here. */
static bool forward_port(const Login *login, json_t *link, GError **error)
{
    const char *origin = json_get_text(link, "origin");
    int port = (int)g_ascii_strtoll(origin + strlen(LOOPBACK_ORIGIN), NULL, 10);
    SshTarget target = {.destination = login->url, .options = login->ssh_options};
    for (int tries = 0; tries < FORWARD_TRIES; tries++) {
        int local = tries == 0 ? port : g_random_int_range(FIRST_SPARE_PORT, LAST_SPARE_PORT);
        if (!ssh_forward_port(&target, local, port))
            continue;
        const char *path = json_get_text(link, "url") + strlen(origin);
        json_object_set_new(link, "url", json_sprintf(LOOPBACK_ORIGIN "%d%s", local, path));
        json_object_set_new(link, "origin", json_sprintf(LOOPBACK_ORIGIN "%d", local));
        return true;
    }
    return error_set(
        error, ERROR_FAILED,
        "ssh could not forward a port of this machine to port %d of %s; `stoker login` connects anew", port,
        login->url);
}

bool page_link_bring_here(const Call *call, json_t *link, GError **error)
{
    const char *origin = json_get_text(link, "origin");
    const char *url = json_get_text(link, "url");
    if (!origin || !url || !g_str_has_prefix(url, origin))
        return error_set(error, ERROR_FAILED, "the server's answer holds no link");
    if (!client_is_remote(call->client) || !g_str_has_prefix(origin, LOOPBACK_ORIGIN))
        return true;
    g_autoptr(Login) login = NULL;
    return login_load(&login, error) &&
           (!login || !g_str_has_prefix(login->url, "ssh://") || forward_port(login, link, error));
}

static json_t *await_job(Call *call, const json_t *job, GError **error)
{
    g_autofree char *target = job_target(job, "?wait=true&until_running=true");
    return client_call(call->client, "GET", target, NULL, error);
}

/* A notebook that runs and has no page is most likely about to end, and its log then says why. */
static json_t *await_likely_end(Call *call, const json_t *job)
{
    g_autofree char *target = job_target(job, "");
    for (int looks = 0; looks < END_LOOKS; looks++) {
        g_autoptr(json_t) latest = client_call(call->client, "GET", target, NULL, NULL);
        if (!latest || !job_is_in(latest, "running"))
            return latest ? job_await(call->client, latest, NULL) : NULL;
        g_usleep(END_LOOK_MICROSECONDS);
    }
    return NULL;
}

static json_t *ask_for_link(Call *call, const json_t *job, const char *query, json_t **ret_ended,
                            GError **error)
{
    g_autoptr(json_t) latest = await_job(call, job, error);
    if (!latest || job_has_ended(latest)) {
        *ret_ended = g_steal_pointer(&latest);
        return NULL;
    }
    g_autofree char *rest = g_strconcat("/link", *query ? "?" : "", *query ? query + 1 : "", NULL);
    g_autofree char *target = job_target(job, rest);
    g_autoptr(GError) failure = NULL;
    json_t *link = client_call(call->client, "POST", target, NULL, &failure);
    if (error_is(failure, ERROR_CONFLICT) && !*query)
        *ret_ended = await_likely_end(call, job);
    if (failure && !*ret_ended)
        g_propagate_error(error, g_steal_pointer(&failure));
    return link;
}

bool page_link_print(Call *call, json_t *job, const char *query, GError **error)
{
    slow_note_set("Waiting for job %" PRId64 " to come up; `%s logs -f %" PRId64
                  "` shows how far it is. It goes on after Ctrl-C.",
                  job_id(job), g_get_prgname(), job_id(job));
    g_autoptr(json_t) ended = NULL;
    g_autoptr(json_t) link = ask_for_link(call, job, query, &ended, error);
    slow_note_cancel();
    if (ended)
        return report_end(call, ended, !job_has_ended(job), error);
    if (!link || !page_link_bring_here(call, link, error))
        return false;
    if (call->json)
        print_json(link);
    else
        print_result("%s", json_get_text(link, "url"));
    return true;
}
