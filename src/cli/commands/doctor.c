/* stoker doctor. The checks that need no server come first, so they can explain why none starts. */
#include <inttypes.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/server_control.h"
#include "cli/table.h"
#include "spec/config.h"

enum {
    NO_SPACE = 1024 * 1024,
    LITTLE_SPACE = 1024 * 1024 * 1024,
};

typedef enum Verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* jobs run, but less well than they could */
    VERDICT_FAULT,   /* jobs cannot run */
} Verdict;

typedef struct Finding {
    const char *check;
    Verdict verdict;
    char *detail;
    const char *fix; /* may be NULL */
} Finding;

static const struct {
    const char *name;
    Style style;
} verdicts[] = {
    [VERDICT_OK] = {"ok", STYLE_GOOD},
    [VERDICT_WARNING] = {"warning", STYLE_WARNING},
    [VERDICT_FAULT] = {"fault", STYLE_BAD},
};

G_GNUC_PRINTF(5, 6)
static void report(GArray *findings, const char *check, Verdict verdict, const char *fix, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    Finding finding = {check, verdict, g_strdup_vprintf(format, arguments),
                       verdict == VERDICT_OK ? NULL : fix};
    va_end(arguments);
    g_array_append_val(findings, finding);
}

static void check_space(GArray *findings)
{
    struct statvfs status;
    if (statvfs(home_folder(), &status) < 0)
        return;
    int64_t free_bytes = (int64_t)(status.f_bavail * status.f_frsize);
    g_autofree char *size = size_describe(free_bytes);
    Verdict shortage = free_bytes < NO_SPACE ? VERDICT_FAULT : VERDICT_WARNING;
    report(findings, "disk", free_bytes < LITTLE_SPACE ? shortage : VERDICT_OK,
           "make room with `stoker gc` and `stoker delete --outputs JOB`", "%s free", size);
}

static void check_home(GArray *findings)
{
    const char *home = home_folder();
    const char *fix = "set STOKER_HOME to a folder that you can write to";
    g_autoptr(GError) error = NULL;
    if (!folder_make(home, &error))
        report(findings, "home", VERDICT_FAULT, fix, "%s", error->message);
    else if (access(home, R_OK | W_OK | X_OK) < 0)
        report(findings, "home", VERDICT_FAULT, fix, "%s is not writable", home);
    else if (path_is_on_local_disk(home))
        report(findings, "home", VERDICT_OK, NULL, "%s, on a local disk", home);
    else
        report(findings, "home", VERDICT_WARNING,
               "to use several hosts at once, give each its own STOKER_HOME",
               "%s may be shared with other hosts, and only one at a time can serve it", home);
    check_space(findings);
}

static void check_config(GArray *findings)
{
    const char *path = home_config_path();
    g_autoptr(GError) error = NULL;
    g_autoptr(Config) config = config_load(path, &error);
    if (!config)
        report(findings, "config", VERDICT_FAULT, "correct the file, or remove it", "%s", error->message);
    else if (access(path, F_OK) < 0)
        report(findings, "config", VERDICT_OK, NULL, "the defaults, since there is no %s", path);
    else
        report(findings, "config", VERDICT_OK, NULL, "%s", path);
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

static void check_runner(GArray *findings)
{
    const char *fix = "build or install Stoker again; stoker-runner belongs beside stoker";
    g_autofree char *version = program_version(runner_path());
    if (!version)
        report(findings, "runner", VERDICT_FAULT, fix, "%s is missing or does not run", runner_path());
    else if (!g_str_has_suffix(version, " " STOKER_VERSION))
        report(findings, "runner", VERDICT_WARNING, fix, "%s is %s, not " STOKER_VERSION, runner_path(),
               version);
    else
        report(findings, "runner", VERDICT_OK, NULL, "%s", runner_path());
}

static void check_limits(GArray *findings, const json_t *cloud)
{
    const char *cpu = json_get_text(cloud, "cpu_method");
    const char *memory = json_get_text(cloud, "memory_method");
    g_autofree char *detail = json_get_bytes(cloud, "limits_detail");
    bool is_exact = g_strcmp0(cpu, "sampling") != 0 && g_strcmp0(memory, "sampling") != 0;
    bool has_detail = detail && *detail;
    report(findings, "limits", is_exact ? VERDICT_OK : VERDICT_WARNING,
           "for exact limits, set `local.cgroup` in config.yaml to a cgroup that is delegated to you",
           "CPU by %s, memory by %s%s%s", cpu, memory, has_detail ? "; " : "", has_detail ? detail : "");
}

static void check_local_cloud(GArray *findings, Client *client)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) clouds = client_call(client, "GET", "/clouds", NULL, &error);
    if (!clouds) {
        report(findings, "cloud", VERDICT_FAULT, "see server.log in the home", "%s", error->message);
        return;
    }
    const json_t *local = json_array_get(clouds, 0);
    check_limits(findings, local);
    g_autofree char *logout = json_get_bytes(local, "logout");
    report(findings, "logout", json_get_flag(local, "survives_logout") ? VERDICT_OK : VERDICT_WARNING,
           "run `loginctl enable-linger`, then `stoker server restart`", "%s", logout ? logout : "unknown");
}

static void check_server(GArray *findings, Client *client)
{
    const char *restart = "run `stoker server restart`; running jobs go on";
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) server = client_call(client, "GET", "/server", NULL, &error);
    if (!server) {
        report(findings, "server", VERDICT_FAULT, "remove that cause; server.log in the home may say more",
               "%s", error->message);
        return;
    }
    const char *version = json_get_text(server, "version");
    if (g_strcmp0(version, STOKER_VERSION) != 0)
        report(findings, "server", VERDICT_WARNING, restart,
               "version %s, but this command is " STOKER_VERSION, version);
    else if (server_config_is_stale(client))
        report(findings, "server", VERDICT_WARNING, restart, "started before config.yaml was last changed");
    else
        report(findings, "server", VERDICT_OK, NULL, "version %s, pid %" PRId64, version,
               json_get_number(server, "pid"));
    check_local_cloud(findings, client);
}

static void check_tools(GArray *findings)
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
            report(findings, program, VERDICT_OK, NULL, "%s", version);
        else
            report(findings, program, tools[index].if_missing, tools[index].fix, "not found; %s",
                   tools[index].consequence);
    }
}

static void print_findings_json(const GArray *findings)
{
    g_autoptr(json_t) array = json_array();
    for (size_t index = 0; index < findings->len; index++) {
        const Finding *finding = &g_array_index(findings, Finding, index);
        json_array_append_new(array, json_pack("{ss ss so ss?}", "check", finding->check, "status",
                                               verdicts[finding->verdict].name, "detail",
                                               json_from_bytes(finding->detail), "fix", finding->fix));
    }
    print_json(array);
}

static void print_findings(const GArray *findings)
{
    g_autoptr(Table) table = table_new();
    for (size_t index = 0; index < findings->len; index++) {
        const Finding *finding = &g_array_index(findings, Finding, index);
        table_add(table, verdicts[finding->verdict].style, "%s", verdicts[finding->verdict].name);
        table_take_field(table, finding->check, g_strdup(finding->detail));
        if (finding->fix) {
            table_take(table, STYLE_PLAIN, g_strdup(""));
            table_take_field(table, "", g_strconcat("Fix: ", finding->fix, NULL));
        }
    }
    table_print(table, stdout);
}

static void finding_clear(void *finding)
{
    g_free(((Finding *)finding)->detail);
}

static bool doctor(Call *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(Finding));
    g_array_set_clear_func(findings, finding_clear);
    check_home(findings);
    check_config(findings);
    check_runner(findings);
    check_server(findings, call->client);
    check_tools(findings);
    if (call->json)
        print_findings_json(findings);
    else
        print_findings(findings);
    for (size_t index = 0; index < findings->len; index++) {
        if (g_array_index(findings, Finding, index).verdict == VERDICT_FAULT)
            call->exit_status = EXIT_FAILURE;
    }
    return true;
}

const Command doctor_command = {
    .name = "doctor",
    .usage = "[FLAGS]",
    .summary = "Check this machine, and say how to fix what is wrong",
    .details = "It exits 1 only for a fault, which keeps jobs from running.",
    .examples = "doctor",
    .options = OPTION_TABLES(common_options),
    .venue = VENUE_SERVER,
    .run = doctor,
};
