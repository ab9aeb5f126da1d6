/* stoker server status, start, stop, restart, run and takeover */
#include "server/server.h"

#include <inttypes.h>

#include "base/home.h"
#include "cli/command.h"
#include "cli/fields.h"
#include "cli/server_control.h"
#include "cli/table.h"

static const Option run_options[] = {
    {.names = "--ready-descriptor", .value = "NUMBER"},
    {0},
};

static const Option takeover_options[] = {
    {.names = "--force", .help = "Even if the other host still holds its lock"},
    {0},
};

/* `server` is NULL if none runs. */
static void print_status_json(json_t *server)
{
    g_autoptr(json_t) status = json_pack("{sb sn}", "running", server != NULL, "pid");
    if (server)
        json_object_update(status, server);
    print_json(status);
}

static void print_status(const json_t *server)
{
    const json_t *jobs = json_object_get(server, "jobs");
    g_autoptr(Table) table = table_new();
    table_take_field(table, "Server", g_strdup("running"));
    table_take_field(table, "Pid", field_number(server, "pid"));
    table_take_field(table, "Version", json_get_bytes(server, "version"));
    table_take_field(table, "Host", json_get_bytes(server, "host"));
    table_take_field(table, "Home", json_get_bytes(server, "home"));
    table_take_field(table, "Socket", json_get_bytes(server, "socket"));
    table_take_field(table, "Started", field_time(server, "started_at"));
    table_take_field(table, "Jobs",
                     g_strdup_printf("%" PRId64 " active, %" PRId64 " queued",
                                     json_get_number(jobs, "active"), json_get_number(jobs, "queued")));
    table_print(table, stdout);
}

static bool status(Call *call, GError **error)
{
    g_autoptr(json_t) server = NULL;
    if (!server_probe(call->client, &server, error))
        return false;
    if (call->json)
        print_status_json(server);
    else if (server)
        print_status(server);
    else
        print_result("the server is not running; the next command that needs it starts it");
    call->exit_status = server ? EXIT_SUCCESS : EXIT_FAILURE;
    return true;
}

static bool start(Call *call, GError **error)
{
    g_autoptr(json_t) server = client_call(call->client, "GET", "/server", NULL, error);
    if (server && call->json)
        print_status_json(server);
    else if (server)
        print_result("the server is running, with pid %" PRId64, json_get_number(server, "pid"));
    return server != NULL;
}

static bool stop(Call *call, GError **error)
{
    pid_t pid = 0;
    if (!server_stop(call->client, &pid, error))
        return false;
    if (call->json)
        print_status_json(NULL);
    else if (pid)
        print_result("the server has stopped; running jobs go on, and queued ones wait for the next command");
    else
        print_result("the server was not running");
    return true;
}

static bool restart(Call *call, GError **error)
{
    pid_t pid = 0;
    return server_stop(call->client, &pid, error) && start(call, error);
}

static bool run(Call *call, GError **error)
{
    int64_t ready = -1;
    return arguments_number(&call->arguments, "--ready-descriptor", &ready, error) &&
           server_run((int)ready, error);
}

static bool take_over(Call *call, GError **error)
{
    g_autofree char *previous = NULL;
    if (!server_take_over(arguments_have(&call->arguments, "--force"), &previous, error))
        return false;
    g_autoptr(json_t) result =
        json_pack("{so so}", "host", json_from_bytes(host_name()), "previous", json_from_bytes(previous));
    if (call->json)
        print_json(result);
    else if (previous)
        print_result("%s has taken over %s from %s", host_name(), home_folder(), previous);
    else
        print_result("no other host owns %s; there is nothing to take over", home_folder());
    return true;
}

const Command server_status_command = {
    .name = "server status",
    .usage = "[FLAGS]",
    .summary = "Show the server; exit 1 if it is not running",
    .examples = "server status --json",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .suits_team = true,
    .run = status,
};

const Command server_start_command = {
    .name = "server start",
    .usage = "[FLAGS]",
    .summary = "Start the server, as any command that needs it does",
    .examples = "server start",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .run = start,
};

const Command server_stop_command = {
    .name = "server stop",
    .usage = "[FLAGS]",
    .summary = "Stop the server; running jobs go on",
    .details = "A command that is waiting for a job, or following one, starts the server again.",
    .examples = "server stop",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .run = stop,
};

const Command server_restart_command = {
    .name = "server restart",
    .usage = "[FLAGS]",
    .summary = "Restart the server, to apply a new version or configuration",
    .details = "Running jobs go on.",
    .examples = "server restart",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .run = restart,
};

const Command server_run_command = {
    .name = "server run",
    .usage = "[FLAGS]",
    .summary = "Be the server, in the foreground",
    .examples = "server run",
    .options = OPTION_TABLES(run_options, common_options),
    .venue = VENUE_HERE,
    .run = run,
};

const Command server_takeover_command = {
    .name = "server takeover",
    .usage = "[FLAGS]",
    .summary = "Take a shared home over from a host that is dead",
    .details =
        "One host at a time serves a home. If the other host is alive, run `stoker server stop` there instead.",
    .examples = "server takeover",
    .options = OPTION_TABLES(takeover_options, common_options),
    .venue = VENUE_HERE,
    .run = take_over,
};
