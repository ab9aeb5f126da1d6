#include "runner/task/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "runner/task/container.h"
#include "runner/task/execute.h"
#include "runner/task/snapshot.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    FIRST_FREE_DESCRIPTOR = PROCESS_GATE_DESCRIPTOR + 1,
};

/* What a child says before its exec, on a pipe that the exec closes. */
typedef struct Report {
    int exit_code; /* 0 if it goes on, but outside its cgroups */
    Failure failure;
} Report;

static void lead_session(int input)
{
    (void)setsid();
    (void)ioctl(input, TIOCSCTTY, 0);
    process_become_expendable();
}

static void become_child(const Spawn *spawn, pid_t runner)
{
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != runner)
        _exit(EXIT_FAILURE);
    /* Under Yama, only so may py-spy read it. That outlasts an exec, but not a fork. */
    (void)prctl(PR_SET_PTRACER, runner);
    if (spawn->is_for_session)
        lead_session(spawn->input);
    else
        (void)setpgid(0, 0);
    (void)dup2(spawn->input, STDIN_FILENO);
    (void)dup2(spawn->output, STDOUT_FILENO);
    (void)dup2(spawn->errors, STDERR_FILENO);
    sigset_t none;
    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Any of the descriptors may be in the way, so all move up first. */
static void place_setup_descriptors(const Spawn *spawn, int *reports)
{
    *reports = fcntl(*reports, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    int gate = fcntl(spawn->gate, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    int output = fcntl(spawn->setup_output, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    int opened = open("/proc/self/exe", O_PATH | O_CLOEXEC);
    int runner = fcntl(opened, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    (void)dup2(runner, PROCESS_RUNNER_DESCRIPTOR);
    (void)dup2(gate, PROCESS_GATE_DESCRIPTOR);
    (void)dup2(output, PROCESS_SETUP_OUTPUT_DESCRIPTOR);
}

static void send_report(int reports, const Report *report)
{
    (void)write_all(reports, (Bytes){(const uint8_t *)report, sizeof *report});
}

static _Noreturn void run_command(const Spawn *spawn, const Command *command, int reports)
{
    Report report = {0};
    if (spawn->limits && !limits_join(spawn->limits, &report.failure))
        send_report(reports, &report);
    if (spawn->gate >= 0)
        place_setup_descriptors(spawn, &reports);
    container_prepare_child(spawn->plan);
    descriptors_set_limit(message_number(spawn->plan, PLAN_OPEN_FILES));
    if (message_has(spawn->snapshot, SNAPSHOT_UMASK))
        (void)umask((mode_t)message_number(spawn->snapshot, SNAPSHOT_UMASK));
    const char *workdir = spawn->snapshot.size > 0 ? message_text(spawn->snapshot, SNAPSHOT_FOLDER)
                                                   : message_optional_text(spawn->plan, PLAN_WORKDIR);
    report.exit_code = execute(command, workdir, &report.failure);
    send_report(reports, &report);
    _exit(report.exit_code);
}

static pid_t fork_child(const Spawn *spawn, Failure *failure)
{
    pid_t runner = getpid();
    pid_t pid = spawn->limits ? limits_fork(spawn->limits) : fork();
    if (pid == 0)
        become_child(spawn, runner);
    if (pid < 0)
        (void)fail(failure, errno, "cannot start a process");
    return pid;
}

pid_t spawn_command(const Spawn *spawn, const Command *command, int *ret_exit_code, Failure *failure)
{
    *ret_exit_code = 0;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        (void)fail(failure, errno, "cannot make a pipe");
        return -1;
    }
    AUTO_CLOSE int reports = ends[0];
    pid_t pid = fork_child(spawn, failure);
    if (pid == 0)
        run_command(spawn, command, ends[1]);
    descriptor_clear(&ends[1]);
    for (Report report; read(reports, &report, sizeof report) == sizeof report;) {
        if (report.exit_code != 0) {
            *ret_exit_code = report.exit_code;
            *failure = report.failure;
            return -1;
        }
        limits_distrust_cgroups(spawn->limits, &report.failure);
    }
    return pid;
}

pid_t spawn_work(const Spawn *spawn, SpawnedWork *work, void *context, Failure *failure)
{
    pid_t pid = fork_child(spawn, failure);
    if (pid != 0)
        return pid;
    if (work(context, failure))
        _exit(EXIT_SUCCESS);
    (void)dprintf(STDERR_FILENO, "stoker: %s\n", failure->text);
    _exit(EXIT_FAILURE);
}
