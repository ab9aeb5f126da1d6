#include "runner/task/helpers.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/container.h"
#include "wire/message.h"

enum {
    DEATH_PATIENCE = SECOND,
};

static ProcessList helpers;

/* Its first argument follows the program's name in memory. */
static void take_title(void)
{
    static const char title[] = "aid";
    char *verb = strchr(program_invocation_name, '\0') + 1;
    if (strlen(verb) == strlen(title))
        memcpy(verb, title, sizeof title);
}

static void become_helper(int connection, int gift, pid_t runner)
{
    container_leave_user();
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != runner)
        _exit(EXIT_FAILURE);
    take_title();
    (void)dup2(connection, STDIN_FILENO);
    (void)dup2(connection, STDOUT_FILENO);
    close_descriptors_from(dup2(gift, HELPER_GIFT) < 0 ? HELPER_GIFT : HELPER_GIFT + 1);
}

pid_t helper_fork(int connection, int gift)
{
    pid_t runner = getpid();
    pid_t pid = fork();
    if (pid < 0)
        return pid;
    (void)setpgid(pid, pid);
    process_list_add(&helpers, pid == 0 ? getpid() : pid);
    if (pid == 0)
        become_helper(connection, gift, runner);
    return pid;
}

static void on_report(void *context, CallKind kind, Bytes report)
{
    (void)kind;
    const Helper *helper = context;
    helper->heard(helper->context, report);
}

static void on_gone(void *context, int code)
{
    (void)code;
    const Helper *helper = context;
    if (helper->gone)
        helper->gone(helper->context);
}

void helper_start(Helper *helper, Loop *loop, void (*work)(void *argument), void *argument, int gift)
{
    static const LineHandlers handlers = {on_report, on_gone};
    helper_clear(helper);
    line_init(&helper->line, loop, &handlers, helper);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    AUTO_CLOSE int theirs = ends[1];
    (void)fcntl(ends[0], F_SETFL, O_NONBLOCK);
    line_attach(&helper->line, ends[0]);
    if (helper_fork(theirs, gift) != 0)
        return;
    work(argument);
    _exit(EXIT_SUCCESS);
}

bool helper_is_at_work(const Helper *helper)
{
    return helper->line.loop && line_is_open(&helper->line);
}

void helper_nudge(const Helper *helper)
{
    if (helper_is_at_work(helper))
        (void)send(helper->line.connection.descriptor, "", 1, MSG_NOSIGNAL);
}

void helper_dismiss(const Helper *helper)
{
    if (helper_is_at_work(helper))
        (void)shutdown(helper->line.connection.descriptor, SHUT_WR);
}

void helper_clear(Helper *helper)
{
    if (helper->line.loop)
        line_clear(&helper->line);
}

void helper_report(Bytes report)
{
    AUTO_BUFFER call = {0};
    message_add_bytes(&call, CALL_REPORT, report);
    (void)write_all(STDOUT_FILENO, buffer_bytes(&call));
}

void find_task_processes(pid_t runner, ProcessList *found)
{
    process_find_descendants_except(runner, &helpers, found);
}

bool helpers_forget(pid_t pid)
{
    bool was_helper = process_list_holds(&helpers, pid);
    process_list_remove(&helpers, pid);
    return was_helper;
}

bool helpers_are_alone(void)
{
    if (helpers.count == 0)
        return false;
    AUTO_PROCESS_LIST others = {0};
    find_task_processes(getpid(), &others);
    return others.count == 0;
}

void helpers_end(void)
{
    for (size_t index = 0; index < helpers.count; index++)
        (void)kill(-helpers.pids[index], SIGKILL);
    int64_t deadline = monotonic_time() + DEATH_PATIENCE;
    for (pid_t pid; helpers.count > 0 && (pid = process_await_child(deadline)) > 0;)
        (void)helpers_forget(pid);
    process_list_clear(&helpers);
}
