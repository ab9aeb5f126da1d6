/* Talks to systemd through its own commands, since the runner has no D-Bus. */
#include "runner/serve/systemd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/serve/hierarchy.h"
#include "runner/system/files.h"

/* Set only for the process that is started again in a scope: the cgroup that it came from. */
#define ORIGIN_VARIABLE "STOKER_ORIGIN_CGROUP"

enum {
    COMMAND_TIME_LIMIT = 5, /* seconds */
    EXIT_NOT_RUN = 127,
};

static bool systemd_runs(void)
{
    return access("/run/systemd/system", F_OK) == 0;
}

static char *own_unit_path(void)
{
    char *group = hierarchy_own_group("name=systemd");
    return group ? group : text_format("/");
}

static _Noreturn void execute_quietly(char *const arguments[], int output)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (dup2(null, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 && dup2(null, STDERR_FILENO) >= 0) {
        (void)alarm(COMMAND_TIME_LIMIT);
        (void)execvp(arguments[0], arguments);
    }
    _exit(EXIT_NOT_RUN);
}

/* True if the command succeeds in time and prints exactly `answer`, which is short. */
static bool command_answers(char *const arguments[], const char *answer)
{
    int output[2];
    if (pipe2(output, O_CLOEXEC | O_NONBLOCK) != 0)
        return false;
    AUTO_CLOSE int reading = output[0];
    AUTO_CLOSE int writing = output[1];
    pid_t child = fork();
    if (child == 0)
        execute_quietly(arguments, writing);
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        return false;
    char printed[64] = {0};
    return (read(reading, printed, sizeof printed - 1) > 0 || errno == EAGAIN) &&
           strcmp(printed, answer) == 0;
}

/* Stays where the server was started for as long as any runner lives. While a process is left in a login
 * session, logind keeps the user's manager, and so our scope, running. */
static _Noreturn void hold_session_open(void)
{
    close_descriptors_from(0);
    (void)signal(SIGHUP, SIG_IGN);
    int status = chdir("/") == 0 ? 0 : 1;
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    _exit(status);
}

/* `su` and cron leave this unset even where the user has a manager. */
static void find_user_manager(void)
{
    AUTO_FREE char *folder = text_format("/run/user/%u", (unsigned)geteuid());
    if (access(folder, W_OK) == 0)
        (void)setenv("XDG_RUNTIME_DIR", folder, true);
}

#define IN_SCOPE(...)                                                                             \
    {                                                                                             \
        "systemd-run", geteuid() == 0 ? "--system" : "--user", "--scope", "--quiet", "--collect", \
            "--description=Stoker jobs", "--property=Delegate=yes", __VA_ARGS__, NULL             \
    }

void systemd_enter_scope(void)
{
    if (getenv(ORIGIN_VARIABLE) || !systemd_runs())
        return;
    find_user_manager();
    AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program || !command_answers((char *[])IN_SCOPE("true"), ""))
        return;
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t child = fork();
    if (child < 0)
        return;
    if (child > 0)
        hold_session_open();
    AUTO_FREE char *origin = own_unit_path();
    (void)setenv(ORIGIN_VARIABLE, origin, true);
    char *arguments[] = IN_SCOPE(program, "serve");
    (void)execvp(arguments[0], arguments);
}

static bool is_login_session(const char *group)
{
    return path_below(group, "/user.slice") && strstr(group, ".slice/session-") && !strstr(group, "/user@");
}

static bool user_lingers(void)
{
    AUTO_FREE char *user = text_format("%u", (unsigned)geteuid());
    return command_answers((char *[]){"loginctl", "show-user", user, "--property=Linger", NULL},
                           "Linger=yes\n");
}

static bool sessions_outlast_logout(void)
{
    char *arguments[] = {
        "busctl",
        "get-property",
        "org.freedesktop.login1",
        "/org/freedesktop/login1",
        "org.freedesktop.login1.Manager",
        "KillUserProcesses",
        NULL,
    };
    return command_answers(arguments, "b false\n");
}

Logout systemd_judge_logout(void)
{
    static const Logout survives = {true, "survives a logout"};
    AUTO_FREE char *group = own_unit_path();
    const char *moved_from = getenv(ORIGIN_VARIABLE);
    bool started_in_session = is_login_session(moved_from ? moved_from : group);
    (void)unsetenv(ORIGIN_VARIABLE);

    if (!systemd_runs() || !path_below(group, "/user.slice") ||
        (started_in_session && sessions_outlast_logout()))
        return survives;
    /* Lingering keeps the user's manager, but does nothing for what is in a session. */
    if (is_login_session(group))
        return (Logout){
            false, "ends at logout; run `loginctl enable-linger` and leave local.cgroup unset to keep it"};
    if (user_lingers())
        return survives;
    return (Logout){false, "ends at logout; run `loginctl enable-linger` to keep it"};
}
