#include "cli/follow.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cli/jobs.h"
#include "cli/log_printer.h"
#include "cli/outputs.h"
#include "cli/trial_table.h"
#include "wire/descriptor.h"

static char *farewell;

static void detach(int signal_number)
{
    (void)write_all(STDERR_FILENO, bytes_of_text(farewell));
    _exit(EXIT_SIGNAL_BASE + signal_number);
}

void follow_announce(const json_t *job)
{
    const char *program = g_get_prgname();
    int64_t id = job_id(job);
    farewell = g_strdup_printf("\nDetached; job %" PRId64 " goes on.\n"
                               "  Follow it:  %s logs -f %" PRId64 "\n"
                               "  Stop it:    %s stop %" PRId64 "\n",
                               id, program, id, program, id);
    (void)sigaction(SIGINT, &(struct sigaction){.sa_handler = detach}, NULL);
    g_autofree char *label = job_label(job);
    print_error("submitted job %s", label);
}

bool follow_to_end(Call *call, json_t *job, GError **error)
{
    /* With --json, stdout is kept for the result. */
    LogPrinter printer = log_printer_make(call->json ? STDERR_FILENO : STDOUT_FILENO);
    LogQuery query = {.lines = LOG_ALL_LINES, .follow = true, .process = LOG_NONE};
    if (!log_read(call->client, job, &query, &log_printer_sink, &printer, error))
        return false;
    g_autoptr(json_t) ended = outputs_await(call->client, job, error);
    if (!ended)
        return false;
    if (call->json)
        print_json(ended);
    else if (!trials_print_best(call->client, ended, stdout, error))
        return false;
    int exit_code = (int)json_get_number(ended, "exit_code");
    if (!outputs_report(ended) || !job_is_in(ended, "succeeded"))
        call->exit_status = exit_code ? exit_code : EXIT_FAILURE;
    return true;
}
