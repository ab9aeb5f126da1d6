/* stoker why */
#include <inttypes.h>

#include "cli/jobs.h"
#include "cli/task_table.h"

enum {
    TEXT_WIDTH = 100,
};

static void print_heading(const char *heading)
{
    putchar('\n');
    print_styled(stdout, STYLE_BOLD, heading);
    putchar('\n');
}

static void print_paragraph(const char *text)
{
    size_t columns = terminal_width(stdout);
    size_t width = (columns ? MIN(columns, TEXT_WIDTH) : G_MAXINT) - strlen("  ");
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **word = words; *word; word++) {
        if (line->len > 0 && line->len + 1 + strlen(*word) > width) {
            print_result("  %s", line->str);
            g_string_truncate(line, 0);
        }
        g_string_append_printf(line, "%s%s", line->len ? " " : "", *word);
    }
    print_result("  %s", line->str);
}

static void print_state(const json_t *job, const json_t *answer)
{
    g_autofree char *label = job_label(job);
    g_autofree char *message = json_get_bytes(answer, "message");
    print_result("%s %s %s%s%s%s", job_noun(job), label, job_has_ended(answer) ? "" : "is ",
                 json_get_text(answer, "state"), message ? ": " : "", message ? message : "");
}

static void print_failure(const json_t *job, const json_t *answer)
{
    g_autofree char *failure = job_describe_failure(answer);
    if (!failure)
        return;
    print_heading("Why");
    print_paragraph(failure);
    if (!json_is_integer(json_object_get(answer, "task")))
        return;
    g_autofree char *host = json_get_bytes(answer, "host");
    g_autofree char *task = job_task_label(job, json_get_number(answer, "task"));
    if (json_get_number(job, "size") > 1)
        print_result("  in %s%s%s%s", job_has_roles(job) ? "" : "rank ", task, host ? ", on " : "",
                     host ? host : "");
    else if (host && json_get_flag(job, "remote"))
        print_result("  on %s", host);
}

static void print_evidence(const json_t *answer)
{
    g_auto(GStrv) lines = json_get_strings(answer, "evidence");
    g_autofree char *message = json_get_bytes(answer, "message");
    if (!lines[0] || g_strcmp0(lines[0], message) == 0)
        return;
    print_heading("Evidence");
    for (char **line = lines; *line; line++)
        print_result("  %s", *line);
}

static void print_advice(const json_t *answer)
{
    g_autofree char *advice = json_get_bytes(answer, "advice");
    if (!advice)
        return;
    print_heading("What to try");
    print_paragraph(advice);
}

static bool why(Call *call, GError **error)
{
    g_autoptr(json_t) job = job_fetch(call->client, arguments_word(&call->arguments, 0), error);
    g_autofree char *target = job ? job_target(job, "/why") : NULL;
    g_autoptr(json_t) answer = job ? client_call(call->client, "GET", target, NULL, error) : NULL;
    if (!answer)
        return false;
    if (call->json) {
        print_json(answer);
        return true;
    }
    print_state(job, answer);
    print_failure(job, answer);
    print_evidence(answer);
    print_advice(answer);
    print_earlier_attempts(answer);
    return true;
}

const Command why_command = {
    .name = "why",
    .usage = "JOB",
    .summary = "Say why a job failed or what it waits for, and what to try",
    .details =
        "For a failed job: the task that failed first, the kind of failure, and the lines that show it.",
    .examples = "why linear\n"
                "why 7 --json",
    .options = OPTION_TABLES(common_options),
    .least_words = 1,
    .most_words = 1,
    .run = why,
};
