/* stoker metrics */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/jobs.h"
#include "cli/metric_report.h"
#include "cli/metric_text.h"
#include "cli/plot.h"

enum {
    NAMES_LISTED = 20,
};

/* Passes streamed answers on to stdout. */
typedef struct Printer {
    const char *target;
    bool is_array;   /* the lines are its members */
    bool skips_line; /* a further job's header */
    bool is_mid_line;
    bool has_printed;  /* anything at all */
    bool has_received; /* of the present answer, which then cannot be asked for again */
} Printer;

static const Option options[] = {
    {.names = "-n, --name", .value = "NAME", .help = "Only this curve; may repeat, and may have *"},
    {.names = "--usage", .help = "The curves of CPU, memory and GPU use"},
    {.names = "--task", .value = "TASK", .help = "Only this rank, task (worker-1) or role"},
    {.names = "-a, --all", .help = "Each task's, process's and source's curve, not one for each name"},
    {.names = "--csv", .help = "A row for every point"},
    {.names = "--points", .value = "COUNT", .help = "At most this many of each curve, or `all`"},
    {.names = "--prometheus", .help = "The server's page for Prometheus, instead of a job's curves"},
    {0},
};

static void print_members(Printer *printer, Bytes piece)
{
    while (piece.size > 0) {
        const uint8_t *newline = memchr(piece.data, '\n', piece.size);
        size_t length = newline ? (size_t)(newline - piece.data) : piece.size;
        if (!printer->is_mid_line)
            fputs(printer->has_printed ? ",\n" : "[\n", stdout);
        (void)fwrite(piece.data, 1, length, stdout);
        printer->has_printed = true;
        printer->is_mid_line = !newline;
        piece = bytes_after(piece, length + (newline != NULL));
    }
}

static bool print_piece(void *data, Bytes piece, GError **error)
{
    Printer *printer = data;
    printer->has_received = true;
    for (; printer->skips_line && piece.size > 0; piece = bytes_after(piece, 1))
        printer->skips_line = *piece.data != '\n';
    if (!printer->is_array)
        return output_write(STDOUT_FILENO, piece, error);
    print_members(printer, piece);
    return output_flush(error);
}

static bool exchange_stream(Client *client, void *data, GError **error)
{
    Printer *printer = data;
    if (printer->has_received)
        return error_set(error, ERROR_FAILED, "the server went away, so the output is not whole; try again");
    return client_get_stream(client, printer->target, print_piece, printer, error);
}

static bool print_stream(Call *call, Printer *printer, const char *target, GError **error)
{
    printer->target = target;
    printer->has_received = false;
    return client_exchange(call->client, exchange_stream, printer, error);
}

static bool print_rows(Call *call, const json_t *jobs, const char *filter, GError **error)
{
    g_autofree char *rest = g_strconcat("/points?format=", call->json ? "json" : "csv", filter, NULL);
    Printer printer = {.is_array = call->json};
    for (size_t index = 0; index < json_array_size(jobs); index++) {
        g_autofree char *target = job_target(json_array_get(jobs, index), rest);
        printer.skips_line = !call->json && index > 0;
        if (!print_stream(call, &printer, target, error))
            return false;
    }
    if (call->json)
        puts(printer.has_printed ? "\n]" : "[]");
    return true;
}

static json_t *fetch_curves(Call *call, const json_t *jobs, const char *filter, GError **error)
{
    g_autoptr(json_t) answers = json_array();
    g_autofree char *rest = g_strconcat("/metrics?", filter + (*filter == '&'), NULL);
    for (size_t index = 0; index < json_array_size(jobs); index++) {
        g_autofree char *target = job_target(json_array_get(jobs, index), rest);
        slow_note_set("Reading the log of job %" PRId64 "...", job_id(json_array_get(jobs, index)));
        json_t *answer = client_call(call->client, "GET", target, NULL, error);
        slow_note_cancel();
        if (!answer)
            return NULL;
        json_array_append_new(answers, answer);
    }
    return g_steal_pointer(&answers);
}

static bool has_any(const json_t *answers, const char *list)
{
    for (size_t index = 0; index < json_array_size(answers); index++) {
        if (json_array_size(json_object_get(json_array_get(answers, index), list)) > 0)
            return true;
    }
    return false;
}

/* "acc, loss", of the first job that has any curve. */
static char *list_names(const json_t *answers)
{
    GString *text = g_string_new(NULL);
    for (size_t place = 0; text->len == 0 && place < json_array_size(answers); place++) {
        const json_t *curves = json_object_get(json_array_get(answers, place), "curves");
        for (size_t index = 0; index < json_array_size(curves) && index <= NAMES_LISTED; index++)
            g_string_append_printf(text, "%s%s", index ? ", " : "",
                                   index < NAMES_LISTED ? json_get_text(json_array_get(curves, index), "name")
                                                        : "...");
    }
    return g_string_free(text, FALSE);
}

static bool refuse_names(Call *call, const json_t *jobs, GError **error)
{
    g_autofree char *task = task_filter(&call->arguments);
    g_autofree char *filter = g_strconcat("&points=0", task, NULL);
    g_autoptr(json_t) answers = fetch_curves(call, jobs, filter, error);
    if (!answers)
        return false;
    g_autofree char *names = list_names(answers);
    return error_set(error, ERROR_NOT_FOUND, "no curve has that name; there are %s",
                     *names ? names : "none yet");
}

static bool print_curves(Call *call, const json_t *jobs, const char *filter, GError **error)
{
    g_autoptr(json_t) answers = fetch_curves(call, jobs, filter, error);
    if (!answers)
        return false;
    if (call->json) {
        print_json(answers);
        return true;
    }
    bool is_named = arguments_have(&call->arguments, "--name");
    bool wants_usage = arguments_have(&call->arguments, "--usage");
    if (is_named && !has_any(answers, "curves") && !has_any(answers, "usage"))
        return refuse_names(call, jobs, error);
    metric_report_print(answers, is_named || wants_usage);
    if (wants_usage && !has_any(answers, "usage"))
        print_note("No usage has been sampled.");
    for (size_t index = 0; !wants_usage && index < json_array_size(answers); index++) {
        const json_t *answer = json_array_get(answers, index);
        if (json_get_flag(answer, "crowded"))
            print_note("Job %" PRId64 " has too many names, so later ones were left out.", job_id(answer));
        if (!is_named && json_array_size(json_object_get(answer, "curves")) == 0)
            print_note("Job %" PRId64 " has no curves. Print lines such as `step=1 loss=0.5`, or write JSON "
                       "lines to $STOKER_METRICS.",
                       job_id(answer));
    }
    return true;
}

/* The flags as the end of a query. */
static char *make_filter(const Call *call, const char *points)
{
    const Arguments *arguments = &call->arguments;
    g_autofree char *task = task_filter(arguments);
    GString *filter = g_string_new(task);
    for (guint index = 0; index < arguments->flags->len; index++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, index);
        if (option_is(flag->option, "--name"))
            query_append(filter, "name", flag->value);
    }
    for (size_t index = 0; arguments_have(arguments, "--usage") && index < RESOURCE_COUNT; index++)
        query_append(filter, "name", resources[index].name);
    if (arguments_have(arguments, "--all"))
        query_append(filter, "all", "true");
    if (points)
        query_append(filter, "points", points);
    return g_string_free(filter, FALSE);
}

static bool print_prometheus(Call *call, GError **error)
{
    if (call->arguments.words->len > 0 || call->arguments.flags->len > 1)
        return error_set(error, ERROR_USAGE,
                         "--prometheus is about all jobs, and takes no job or other flag");
    return print_stream(call, &(Printer){0}, "/metrics", error);
}

static bool metrics(Call *call, GError **error)
{
    const Arguments *arguments = &call->arguments;
    if (arguments_have(arguments, "--prometheus"))
        return print_prometheus(call, error);
    bool is_csv = arguments_have(arguments, "--csv");
    if (is_csv && call->json)
        return error_set(error, ERROR_USAGE, "give --csv or --json, but not both");
    const char *points = arguments_value(arguments, "--points");
    bool wants_all = g_strcmp0(points, "all") == 0;
    if (wants_all && !is_csv && !call->json)
        return error_set(error, ERROR_USAGE, "a plot cannot show all points; add --csv or --json");
    if (!wants_all && !arguments_number(arguments, "--points", &(int64_t){0}, error))
        return false;
    g_autoptr(json_t) jobs = jobs_choose(call, error);
    if (!jobs)
        return false;
    g_autofree char *resolution = is_csv || call->json ? NULL : g_strdup_printf("%zu", plot_resolution());
    g_autofree char *filter = make_filter(call, points && !wants_all ? points : resolution);
    if (call->exit_status != 0 && json_array_size(jobs) == 0)
        return true;
    return (is_csv || wants_all ? print_rows : print_curves)(call, jobs, filter, error);
}

const Command metrics_command = {
    .name = "metrics",
    .usage = "JOB... [FLAGS]",
    .summary = "Plot and compare jobs' curves, and show what they use",
    .details =
        "Curves come from lines such as `step=1 loss=0.5`, progress bars, JSON lines in $STOKER_METRICS,\n"
        "and TensorBoard files. --json has long curves thinned, unless with --points all.",
    .examples = "metrics linear\nmetrics 7 8 --name 'val_*'\nmetrics linear --csv",
    .options = OPTION_TABLES(options, state_options, common_options),
    .most_words = ANY_WORDS,
    .run = metrics,
};
