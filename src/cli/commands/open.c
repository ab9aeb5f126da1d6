/* stoker open */
#include <inttypes.h>

#include "base/text.h"
#include "cli/browser.h"
#include "cli/jobs.h"
#include "cli/page_link.h"
#include "cli/web_login.h"

static const Option options[] = {
    {.names = "--print", .help = "Only print the link"},
    {0},
};

static json_t *ask_for_link(Call *call, const json_t *job, GError **error)
{
    g_autoptr(json_t) link = client_call(call->client, "POST", "/session/ticket", NULL, error);
    if (!link)
        return NULL;
    const char *origin = json_get_text(link, "origin");
    const char *ticket = json_get_text(link, "ticket");
    if (!origin || !ticket || !url_is_web(origin) || !text_is_printable(origin) ||
        !text_is_printable(ticket)) {
        error_set(error, ERROR_FAILED, "the server's answer holds no link");
        return NULL;
    }
    if (job)
        json_object_set_new(link, "url",
                            json_sprintf("%s/jobs/%" PRId64 "#ticket=%s", origin, job_id(job), ticket));
    return page_link_bring_here(call, link, error) ? g_steal_pointer(&link) : NULL;
}

static bool open_console(Call *call, GError **error)
{
    const char *reference = arguments_word(&call->arguments, 0);
    g_autoptr(json_t) job = reference ? job_fetch(call->client, reference, error) : NULL;
    g_autoptr(json_t) link = job || !reference ? ask_for_link(call, job, error) : NULL;
    if (!link)
        return false;
    if (call->json)
        print_json(link);
    else
        print_result("%s", json_get_text(link, "url"));
    if (call->json || arguments_have(&call->arguments, "--print"))
        return true;
    g_autoptr(GError) failure = NULL;
    if (!output_flush(error))
        return false;
    if (browser_is_likely() && browser_open(json_get_text(link, "url"), &failure))
        return true;
    if (failure)
        print_error("%s", failure->message);
    print_note("Open the link in a browser. It signs in once, within 10 minutes.");
    if (!client_is_remote(call->client) && g_getenv("SSH_CONNECTION"))
        print_note("From another machine, run `stoker login ssh://HOST` and `stoker open` there.");
    return true;
}

const Command open_command = {
    .name = "open",
    .usage = "[JOB] [FLAGS]",
    .summary = "Open the web console in a browser, signed in",
    .details = "It prints a link that signs in once, and hands it to $BROWSER or xdg-open.",
    .examples = "open\nopen resnet\nopen --print",
    .options = OPTION_TABLES(options, common_options),
    .most_words = 1,
    .run = open_console,
};
