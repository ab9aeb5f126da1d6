/* stoker stacks */
#include <inttypes.h>

#include "base/text.h"
#include "cli/jobs.h"
#include "wire/stacks.h"

enum {
    NAMED_PROCESS_LIMIT = 8,
};

static const Option options[] = {
    {.names = "--task", .value = "TASK", .help = "Only this rank, task (worker-1) or role"},
    {.names = "--attempt", .value = "NUMBER", .help = "What an earlier attempt kept when it hung"},
    {0},
};

static void append_process(GString *text, const json_t *job, const json_t *process)
{
    int64_t task = json_get_number(process, "task");
    const json_t *rank = json_object_get(process, "rank");
    if (json_array_size(json_object_get(job, "tasks")) > 1) {
        g_autofree char *label = job_task_label(job, task);
        g_string_append_printf(text, "%s%s ", job_has_roles(job) ? "" : "rank ", label);
    }
    g_string_append_printf(text, "pid %" PRId64, json_get_number(process, "pid"));
    if (json_is_integer(rank) &&
        (json_integer_value(rank) != task || json_array_size(json_object_get(job, "tasks")) <= 1))
        g_string_append_printf(text, " (RANK=%" PRId64 ")", (int64_t)json_integer_value(rank));
}

static void print_heading(const json_t *job, const json_t *group)
{
    const json_t *processes = json_object_get(group, "processes");
    size_t count = json_array_size(processes);
    bool is_odd = json_get_flag(group, "odd");
    g_autoptr(GString) text = g_string_new(is_odd ? "The odd one out: " : "");
    if (count > 1)
        g_string_append_printf(text, "%zu alike: ", count);
    for (size_t index = 0; index < MIN(count, NAMED_PROCESS_LIMIT); index++) {
        g_string_append(text, index > 0 ? ", " : "");
        append_process(text, job, json_array_get(processes, index));
    }
    if (count > NAMED_PROCESS_LIMIT)
        g_string_append_printf(text, " and %zu more", count - NAMED_PROCESS_LIMIT);
    g_autofree char *printable = text_escape(text->str);
    print_styled(stdout, is_odd ? STYLE_BAD : STYLE_BOLD, printable);
    putchar('\n');
}

/* The details are shown only for the odd one, or for the first if there is none. */
static void print_group(const json_t *job, const json_t *group, bool with_details)
{
    putchar('\n');
    print_heading(job, group);
    g_autofree char *command = json_get_bytes(group, "command");
    print_result("  command: %s", command);
    g_autofree char *text = json_get_bytes(group, "text");
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        if (!with_details && g_str_has_prefix(*line, STACK_THREADS))
            break;
        if (line > lines && !g_str_has_prefix(*line, STACK_PARENT) &&
            !g_str_has_prefix(*line, STACK_PROGRAM) && !g_str_has_prefix(*line, STACK_RANK))
            print_result("%s", *line);
    }
}

static void print_stacks(const json_t *job, const json_t *stacks)
{
    g_autofree char *summary = json_get_bytes(stacks, "summary");
    print_result("%s%s", json_get_flag(stacks, "stored") ? "when it hung: " : "", summary);
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(stacks, "missing"), index, entry) {
        g_autofree char *label = job_task_label(job, json_get_number(entry, "task"));
        g_autofree char *reason = json_get_bytes(entry, "reason");
        print_result("nothing from task %s: %s", label, reason);
    }
    json_array_foreach(json_object_get(stacks, "groups"), index, entry)
        print_group(job, entry, index == 0);
}

static bool show_stacks(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    if (!job)
        return false;
    g_autofree char *filter = task_filter(&call->arguments);
    g_autoptr(GString) rest = g_string_new("/stacks?");
    g_string_append(rest, filter);
    if (arguments_have(&call->arguments, "--attempt"))
        query_append(rest, "attempt", arguments_value(&call->arguments, "--attempt"));
    g_autofree char *target = job_target(job, rest->str);
    g_autoptr(json_t) stacks = client_call(call->client, "GET", target, NULL, error);
    if (!stacks)
        return false;
    if (call->json)
        print_json(stacks);
    else
        print_stacks(job, stacks);
    call->exit_status = json_array_size(json_object_get(stacks, "groups")) == 0;
    return true;
}

const Command stacks_command = {
    .name = "stacks",
    .usage = "JOB [FLAGS]",
    .summary = "Show where a job's processes stand, and which is the odd one out",
    .details = "A running job is not paused. Python's frames need py-spy on the job's PATH.\n"
               "For a job that ended in a hang, it shows what was captured then.",
    .examples = "stacks resnet",
    .options = OPTION_TABLES(options, common_options),
    .least_words = 1,
    .most_words = 1,
    .run = show_stacks,
};
