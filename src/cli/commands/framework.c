/* stoker framework launch, list and dashboard */

#include "cli/fields.h"
#include "cli/forwarding.h"
#include "cli/frameworks.h"
#include "cli/job_flags.h"
#include "cli/output.h"
#include "cli/submission.h"
#include "cli/table.h"

enum {
    USUAL_DASHBOARD_PORT = 8265,
};

static const Option launch_options[] = {
    {"--type", "TYPE", "ray, or mpi for plain nodes", "type", NULL},
    {"--idle-timeout", "TIME", "Stop it once it has been unused for this long", "idle_timeout", NULL},
    {.names = "--wait", .help = "Return only once it is up, and exit 1 if it does not come up"},
    {0},
};

static bool await_up(Call *call, const json_t *framework, GError **error)
{
    g_autofree char *label = job_label(framework);
    g_autofree char *target = job_target(framework, "?wait=true&until_running=true");
    if (!output_flush(error))
        return false;
    slow_note_set("Waiting for framework %s to come up; `%s show` says how far it is.", label,
                  g_get_prgname());
    g_autoptr(json_t) latest = client_call(call->client, "GET", target, NULL, error);
    slow_note_cancel();
    if (!latest || !job_has_ended(latest))
        return latest != NULL;
    g_autofree char *outcome = job_describe_outcome(latest);
    g_autofree char *lines = json_get_bytes(latest, "last_lines");
    return error_set(error, ERROR_FAILED, "%s%s%s", outcome, lines ? "\n" : "", lines ? lines : "");
}

static bool launch(Call *call, GError **error)
{
    g_auto(Submission) submission = {.spec = job_spec_new()};
    if (!submission_read(&submission, call, NULL, error))
        return false;
    if (!submission.spec->type)
        return error_set(error, ERROR_USAGE,
                         "say what to launch: a framework's file, or `--type ray` or `--type mpi`");
    return submission_send(&submission, call, error) &&
           (!submission.job || !arguments_have(&call->arguments, "--wait") ||
            await_up(call, submission.job, error));
}

const Command framework_launch_command = {
    .name = "framework launch",
    .usage = "[FILE] [FLAGS]",
    .summary = "Hold nodes for Ray or MPI jobs, and print the framework's id",
    .details =
        "FILE is a job file with a `type` and no command, or a framework file of opus. The flags are a\n"
        "job's, and the resources are for each node. Send it jobs with `submit -f ID`.",
    .examples = "framework launch --cloud hpc:gpu ray-2-nodes.yaml\n"
                "framework launch --type mpi --replicas 4 -c 32 -g 8 --idle-timeout 30m",
    .options = OPTION_TABLES(launch_options, job_options, submission_options, common_options),
    .most_words = 1,
    .run = launch,
};

static const Option list_options[] = {
    {.names = "-cp, --cloud-providers",
     .value = "TYPE",
     .help = "Those on clouds of this type, such as slurm; may repeat"},
    {0},
};

static const char *status_of(const json_t *framework)
{
    return json_get_text(framework, "status");
}

static void add_row(Table *table, const json_t *framework)
{
    bool has_started = !json_is_null(json_object_get(framework, "started_at"));
    table_take(table, STYLE_PLAIN, field_number(framework, "id"));
    table_take(table, STYLE_PLAIN, json_get_bytes(framework, "name"));
    table_take(table, STYLE_PLAIN, field_interval(framework, "submitted_at", NULL));
    table_take(table, STYLE_PLAIN, json_get_bytes(framework, "type"));
    table_take(table, STYLE_PLAIN, json_get_bytes(framework, "cloud"));
    table_take(table, STYLE_PLAIN, json_get_bytes(framework, "group"));
    table_take(table, STYLE_PLAIN, has_started ? json_get_bytes(framework, "host") : NULL);
    table_add(table, state_style(json_get_text(framework, "state")), "%s", status_of(framework));
    if (json_get_text(framework, "message"))
        table_take(table, STYLE_FAINT, json_get_bytes(framework, "message"));
    table_end_row(table);
}

static bool list(Call *call, GError **error)
{
    g_autoptr(json_t) all =
        jobs_with_status(call, "&frameworks=true", status_of, "INIT UP STOPPED UNKNOWN", error);
    if (!all)
        return false;
    g_autoptr(json_t) chosen = json_array();
    g_autoptr(Table) table = table_new();
    table_add_header(table, "ID NAME AGE TYPE CLOUD GROUP HEAD_IP STATUS NOTE");
    size_t index;
    json_t *framework;
    json_array_foreach(all, index, framework) {
        if (!flag_admits(&call->arguments, "--cloud-providers", json_get_text(framework, "cloud_type")))
            continue;
        json_array_append(chosen, framework);
        add_row(table, framework);
    }
    table_fit_terminal(table);
    if (call->json)
        print_json(chosen);
    else if (json_array_size(chosen) > 0)
        table_print(table, stdout);
    else
        print_note("No framework is listed; `%s framework launch` starts one.", g_get_prgname());
    return true;
}

const Command framework_list_command = {
    .name = "framework list",
    .usage = "[FLAGS]",
    .summary = "List the frameworks",
    .details = "The statuses are INIT, UP, STOPPED, and UNKNOWN while its cloud cannot be reached.",
    .examples = "framework list -s up -s init -cp slurm",
    .options = OPTION_TABLES(status_options, list_options, common_options),
    .run = list,
};

static const Option dashboard_options[] = {
    {.names = "--port", .value = "PORT", .help = "The port of this machine; 0 for any (default: 8265)"},
    {0},
};

static void announce_dashboard(const Call *call, const json_t *framework, Ports ports)
{
    g_autofree char *address = g_strdup_printf("http://127.0.0.1:%u", (unsigned)ports.local);
    const char *token = json_get_text(framework, "token");
    g_autoptr(json_t) result =
        json_pack("{sI ss ss}", "id", (json_int_t)job_id(framework), "url", address, "token", token);
    if (call->json) {
        print_json_line(result);
        return;
    }
    print_result("%s", address);
    print_note("If it asks for a token, that is %s. Ctrl-C ends this.", token);
}

static bool dashboard(Call *call, GError **error)
{
    int64_t port = USUAL_DASHBOARD_PORT;
    if (!arguments_number(&call->arguments, "--port", &port, error))
        return false;
    if (port > G_MAXUINT16)
        return error_set(error, ERROR_USAGE, "--port: give a number from 0 to %d", G_MAXUINT16);
    g_autoptr(json_t) chosen = frameworks_choose(call, error);
    json_t *framework = json_array_get(chosen, 0);
    g_autofree char *target = framework ? job_target(framework, "/dashboard") : NULL;
    g_autoptr(json_t) place = target ? client_call(call->client, "GET", target, NULL, error) : NULL;
    if (!place)
        return false;
    json_object_update(framework, place);
    Ports ports = {(guint64)port, (guint64)json_get_number(place, "port")};
    return forwarding_run(call, framework, ports, announce_dashboard, error);
}

const Command framework_dashboard_command = {
    .name = "framework dashboard",
    .usage = "FRAMEWORK [FLAGS]",
    .summary = "Make Ray's dashboard a port of this machine, and print its address",
    .details = "It listens on 127.0.0.1, takes only your own connections, and ends with the framework.",
    .examples = "framework dashboard 1",
    .options = OPTION_TABLES(dashboard_options, common_options),
    .most_words = 1,
    .run = dashboard,
};
