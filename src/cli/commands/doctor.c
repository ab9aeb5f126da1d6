/* stoker doctor. The checks that need no server come first, so they can explain why none starts. */
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/findings.h"
#include "cli/output.h"
#include "cli/server_control.h"
#include "spec/config.h"

enum {
    NO_SPACE = 1024 * 1024,
    LITTLE_SPACE = 1024 * 1024 * 1024,
};

static void check_space(json_t *findings)
{
    struct statvfs status;
    if (statvfs(home_folder(), &status) < 0)
        return;
    int64_t free_bytes = (int64_t)(status.f_bavail * status.f_frsize);
    g_autofree char *size = size_describe(free_bytes);
    Verdict shortage = free_bytes < NO_SPACE ? VERDICT_FAULT : VERDICT_WARNING;
    findings_add(findings, "disk", free_bytes < LITTLE_SPACE ? shortage : VERDICT_OK,
                 "make room with `stoker gc` and `stoker delete --outputs JOB`", "%s free", size);
}

static void check_home(json_t *findings)
{
    const char *home = home_folder();
    const char *fix = "set STOKER_HOME to a folder that you can write to";
    g_autoptr(GError) error = NULL;
    if (!folder_make(home, &error))
        findings_add(findings, "home", VERDICT_FAULT, fix, "%s", error->message);
    else if (access(home, R_OK | W_OK | X_OK) < 0)
        findings_add(findings, "home", VERDICT_FAULT, fix, "%s is not writable", home);
    else if (path_is_on_local_disk(home))
        findings_add(findings, "home", VERDICT_OK, NULL, "%s, on a local disk", home);
    else
        findings_add(findings, "home", VERDICT_WARNING,
                     "to use several hosts at once, give each its own STOKER_HOME",
                     "%s may be shared with other hosts, and only one at a time can serve it", home);
    check_space(findings);
}

static void check_config(json_t *findings)
{
    const char *path = home_config_path();
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(path, &error);
    if (!config)
        findings_add(findings, "config", VERDICT_FAULT, "correct the file, or remove it", "%s",
                     error->message);
    else if (access(path, F_OK) < 0)
        findings_add(findings, "config", VERDICT_OK, NULL, "the defaults, since there is no %s", path);
    else
        findings_add(findings, "config", VERDICT_OK, NULL, "%s", path);
    for (guint index = 0; config && index < config->warnings->len; index++)
        findings_add(findings, "opus", VERDICT_WARNING,
                     "Stoker leaves that out; to use it, describe the cloud in config.yaml", "%s",
                     (const char *)config->warnings->pdata[index]);
}

/* The first line that `PROGRAM --version` prints, or NULL if that fails. */
static char *program_version(const char *program)
{
    const char *argv[] = {program, "--version", NULL};
    g_autofree char *output = NULL;
    int status = 0;
    if (!g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                      &output, NULL, &status, NULL) ||
        status != 0)
        return NULL;
    return g_strndup(output, strcspn(output, "\n"));
}

static void check_runner(json_t *findings)
{
    const char *fix = "build or install Stoker again; stoker-runner belongs beside stoker";
    g_autofree char *version = program_version(runner_path());
    if (!version)
        findings_add(findings, "runner", VERDICT_FAULT, fix, "%s is missing or does not run", runner_path());
    else if (!g_str_has_suffix(version, " " STOKER_VERSION))
        findings_add(findings, "runner", VERDICT_WARNING, fix, "%s is %s, not " STOKER_VERSION, runner_path(),
                     version);
    else
        findings_add(findings, "runner", VERDICT_OK, NULL, "%s", runner_path());
}

static void check_clouds(json_t *findings, Client *client)
{
    g_autoptr(GError) error = NULL;
    slow_note_set("Waiting for the clouds to answer.");
    g_autoptr(json_t) clouds = client_call(client, "GET", "/clouds?check=true", NULL, &error);
    slow_note_cancel();
    if (!clouds)
        findings_add(findings, "clouds", VERDICT_FAULT, "see server.log in the home", "%s", error->message);
    for (size_t index = 0; index < json_array_size(clouds); index++)
        findings_add_cloud(findings, json_array_get(clouds, index));
}

static void check_server(json_t *findings, Client *client)
{
    const char *restart = "run `stoker server restart`; running jobs go on";
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, &error);
    if (!server) {
        findings_add(findings, "server", VERDICT_FAULT,
                     "remove that cause; server.log in the home may say more", "%s", error->message);
        return;
    }
    const char *version = json_get_text(server, "version");
    if (g_strcmp0(version, STOKER_VERSION) != 0)
        findings_add(findings, "server", VERDICT_WARNING, restart,
                     "version %s, but this command is " STOKER_VERSION, version);
    else if (server_config_is_stale(client))
        findings_add(findings, "server", VERDICT_WARNING, restart,
                     "started before config.yaml was last changed");
    else
        findings_add(findings, "server", VERDICT_OK, NULL, "version %s, pid %" PRId64, version,
                     json_get_number(server, "pid"));
    check_clouds(findings, client);
}

static void check_tools(json_t *findings)
{
    static const struct {
        const char *program;
        Verdict if_missing;
        const char *consequence;
        const char *fix;
    } tools[] = {
        {"python3", VERDICT_WARNING, "Python jobs need it",
         "install python3, or name an interpreter with --python"},
        {"uv", VERDICT_OK, "pip installs Python packages, more slowly than uv would", NULL},
        {"git", VERDICT_WARNING, "only git knows which files a repository ignores", "install git"},
    };
    for (size_t index = 0; index < G_N_ELEMENTS(tools); index++) {
        const char *program = tools[index].program;
        g_autofree char *version = program_version(program);
        if (version)
            findings_add(findings, program, VERDICT_OK, NULL, "%s", version);
        else
            findings_add(findings, program, tools[index].if_missing, tools[index].fix, "not found; %s",
                         tools[index].consequence);
    }
}

static bool doctor(Call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) findings = json_array();
    bool serves_here = !client_url(call->client);
    if (serves_here) {
        check_home(findings);
        check_config(findings);
        check_runner(findings);
    }
    check_server(findings, call->client);
    if (serves_here)
        check_tools(findings);
    if (call->json)
        print_json(findings);
    else
        findings_print(findings);
    if (findings_have_fault(findings))
        call->exit_status = EXIT_FAILURE;
    return true;
}

const Command doctor_command = {
    .name = "doctor",
    .usage = "[FLAGS]",
    .summary = "Check this machine and the clouds, and say how to fix what is wrong",
    .details = "It exits 1 only for a fault, which keeps jobs from running.",
    .examples = "doctor",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .suits_team = true,
    .run = doctor,
};
