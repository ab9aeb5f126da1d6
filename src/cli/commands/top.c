/* stoker top */
#include <inttypes.h>

#include "cli/fields.h"
#include "cli/jobs.h"
#include "cli/metric_text.h"
#include "cli/screen.h"
#include "cli/table.h"

enum {
    INTERVAL = 1000, /* milliseconds */
    NAME_WIDTH = 24,
    OTHER_ROWS = 4, /* the heading, the titles, a note and the cursor's */
};

static const Option options[] = {
    {.names = "--once", .help = "Print one snapshot, as when the output is no terminal"},
    {0},
};

static char *describe_loss(const json_t *loss)
{
    const char *name = json_get_text(loss, "name");
    g_autofree char *value = metric_field(loss, "value", metric_describe);
    if (!value || g_ascii_strcasecmp(name, "loss") == 0)
        return g_steal_pointer(&value);
    return g_strdup_printf("%s (%s)", value, name);
}

/* Of a job or a task. */
static void finish_row(Table *table, const json_t *view)
{
    for (size_t index = 0; index < RESOURCE_COUNT; index++)
        table_take(table, STYLE_PLAIN, metric_field(view, resources[index].name, resources[index].describe));
    const json_t *loss = json_object_get(view, "loss");
    table_take(table, STYLE_PLAIN, metric_field(loss, "step", metric_describe));
    if (json_get_flag(view, "behind"))
        table_add(table, STYLE_FAINT, "reading");
    else
        table_take(table, json_is_string(json_object_get(loss, "value")) ? STYLE_BAD : STYLE_PLAIN,
                   describe_loss(loss));
    table_end_row(table);
}

static void add_state(Table *table, const json_t *view)
{
    const char *state = json_get_text(view, "state");
    table_add(table, state_style(state), "%s", state);
}

static void add_job_row(Table *table, const json_t *job)
{
    table_take(table, STYLE_PLAIN, field_number(job, "id"));
    table_take(table, STYLE_PLAIN, json_get_bytes(job, "name"));
    table_cut_cell(table, NAME_WIDTH);
    add_state(table, job);
    table_take(table, STYLE_PLAIN, field_interval(job, "started_at", NULL));
    finish_row(table, job);
}

static void add_task_row(Table *table, const json_t *task)
{
    table_take(table, STYLE_PLAIN, g_strdup(""));
    table_add(table, STYLE_FAINT, "  %s", json_get_text(task, "name"));
    table_cut_cell(table, NAME_WIDTH);
    add_state(table, task);
    table_take(table, STYLE_PLAIN, g_strdup(""));
    finish_row(table, task);
}

/* Tasks get the rows that the jobs under way leave, and queued jobs what is left then. */
static void print_jobs(const json_t *activity, size_t room)
{
    const json_t *jobs = json_object_get(activity, "jobs");
    size_t task_room = room;
    size_t index = 0;
    const json_t *job = NULL;
    json_array_foreach(jobs, index, job)
        task_room -= task_room > 0 && !job_is_in(job, "queued");
    int64_t hidden = json_get_number(activity, "omitted");
    g_autoptr(Table) table = table_new();
    table_add_header(table, "ID NAME STATE TIME CPU MEMORY GPU GPU-MEMORY STEP LOSS");
    json_array_foreach(jobs, index, job) {
        const json_t *tasks = json_object_get(job, "tasks");
        size_t task_count = json_get_number(job, "size") > 1 ? json_array_size(tasks) : 0;
        size_t shown = MIN(task_count, task_room);
        hidden += (int64_t)(task_count - shown) + (room == 0);
        if (room == 0)
            continue;
        add_job_row(table, job);
        for (size_t rank = 0; rank < shown; rank++)
            add_task_row(table, json_array_get(tasks, rank));
        task_room -= shown;
        room -= 1 + shown;
    }
    table_print(table, stdout);
    if (hidden > 0)
        printf("and %" PRId64 " more\n", hidden);
}

static void draw(const json_t *activity)
{
    size_t count = json_array_size(json_object_get(activity, "jobs"));
    g_autofree char *jobs =
        count_describe((int64_t)count + json_get_number(activity, "omitted"), "unfinished job");
    screen_begin_frame();
    printf("%s. Press q to leave.\n", jobs);
    if (count > 0)
        print_jobs(activity, MAX(screen_rows(), OTHER_ROWS + 1) - OTHER_ROWS);
}

static bool watch(Client *client, json_t *first, GError **error)
{
    g_autoptr(json_t) activity = json_incref(first);
    screen_open();
    while (activity) {
        draw(activity);
        if (!screen_end_frame(INTERVAL))
            break;
        json_decref(activity);
        activity = client_call(client, "GET", "/activity", NULL, error);
    }
    screen_close();
    return activity != NULL;
}

static bool top(Call *call, GError **error)
{
    g_autoptr(json_t) activity = client_call(call->client, "GET", "/activity", NULL, error);
    if (!activity)
        return false;
    if (call->json)
        print_json(activity);
    else if (terminal_width(stdout) > 0 && !arguments_have(&call->arguments, "--once"))
        return watch(call->client, activity, error);
    else if (json_array_size(json_object_get(activity, "jobs")) > 0)
        print_jobs(activity, SIZE_MAX);
    else
        print_note("No job is unfinished.");
    return true;
}

const Command top_command = {
    .name = "top",
    .usage = "[FLAGS]",
    .summary = "Watch the unfinished jobs' CPU, memory, GPUs and loss",
    .details = "100% CPU is one core. Leave with q or Ctrl-C.",
    .examples = "top",
    .options = OPTION_TABLES(options, common_options),
    .run = top,
};
