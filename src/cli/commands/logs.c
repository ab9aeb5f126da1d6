/* stoker logs */
#include <unistd.h>

#include "cli/jobs.h"
#include "cli/log_export.h"
#include "cli/log_printer.h"

static const Option options[] = {
    {.names = "-f, --follow", .help = "Go on until the job has ended"},
    {.names = "-n, --lines",
     .value = "COUNT",
     .help = "Start at each stream's last COUNT lines",
     .aliases = "--tail"},
    {.names = "--task", .value = "TASK", .help = "Only this rank, task (worker-1) or role"},
    {.names = "--process", .value = "INDEX", .help = "Only this process of each task, from 0"},
    {.names = "--attempt", .value = "NUMBER", .help = "Only this attempt, from 1 (default: all in turn)"},
    {.names = "--download", .help = "Write each stream to job-ID[.TASK].STREAM.log, and print the paths"},
    {0},
};

static bool print_logs(Call *call, const json_t *jobs, const LogQuery *query, GError **error)
{
    LogPrinter printer = log_printer_make(STDOUT_FILENO);
    size_t index;
    json_t *job;
    json_array_foreach(jobs, index, job) {
        g_autofree char *label = job_label(job);
        if (call->arguments.words->len > 1) {
            log_printer_end_line(&printer);
            print_note("==> job %s <==", label);
        }
        if (query->follow && job_is_in(job, "queued")) {
            g_autofree char *outcome = job_describe_outcome(job);
            print_error("%s", outcome);
        }
        if (!log_read(call->client, job, query, &log_printer_sink, &printer, error)) {
            log_printer_end_line(&printer);
            return false;
        }
    }
    return true;
}

static bool show_logs(Call *call, bool follow, GError **error)
{
    const Arguments *arguments = &call->arguments;
    LogQuery query = {
        .lines = LOG_ALL_LINES,
        .follow = follow || arguments_have(arguments, "--follow"),
        .task = arguments_value(arguments, "--task"),
        .process = LOG_NONE,
    };
    if (!arguments_number(arguments, "--lines", &query.lines, error) ||
        !arguments_number(arguments, "--attempt", &query.attempt, error) ||
        !arguments_number(arguments, "--process", &query.process, error))
        return false;
    g_autoptr(json_t) jobs = jobs_choose(call, error);
    if (!jobs)
        return false;
    if (arguments_have(arguments, "--download"))
        return logs_download(call, jobs, &query, error);
    if (call->json)
        return logs_print_json(call, jobs, &query, error);
    return print_logs(call, jobs, &query, error);
}

static bool logs(Call *call, GError **error)
{
    return show_logs(call, false, error);
}

static bool follow_logs(Call *call, GError **error)
{
    return show_logs(call, call->arguments.words->len == 1 && !arguments_have(&call->arguments, "--download"),
                     error);
}

const Command following_logs_command = {
    .name = "logs",
    .usage = "JOB... [FLAGS]",
    .summary = "Follow a job's output, or download that of several",
    .examples = "logs 2\n"
                "logs 2 3 --download",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .run = follow_logs,
};

const Command logs_command = {
    .name = "logs",
    .alias = "log",
    .usage = "JOB... [FLAGS]",
    .summary = "Print a job's output",
    .details = "The job's stdout goes to stdout. Its stderr, its set-up and Stoker's notes go to stderr.\n"
               "Several tasks or processes are merged line by line, each after a label such as [worker-1].",
    .examples = "logs linear -f -n 20\n"
                "logs 7 --task worker-1 --process 0\n"
                "logs 7 2>&1 | grep loss",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = ANY_WORDS,
    .run = logs,
};
