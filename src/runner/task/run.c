#include "runner/task/run.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/container.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/orders.h"
#include "wire/plan.h"

enum {
    ORDERS_INTERVAL = 500 * MILLISECOND,
};

static void child_ended(Supervisor *supervisor, pid_t pid, int wait_status, const struct rusage *usage)
{
    ExitStatus status = {
        .known = true,
        .code = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0,
        .signal_number = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0,
    };
    if (helpers_forget(pid))
        return;
    if (pid == supervisor->step_process) {
        steps_child_ended(supervisor, status);
        return;
    }
    sessions_child_ended(supervisor, pid);
    int64_t resident_peak = (int64_t)usage->ru_maxrss * 1024;
    if (resident_peak > supervisor->limits.largest_process)
        supervisor->limits.largest_process = resident_peak;
    for (size_t index = 0; index < supervisor->processes.count; index++) {
        if (supervisor->processes.pids[index] == pid) {
            supervisor->processes.pids[index] = 0;
            status.process = (int64_t)index;
            exits_process_ended(supervisor, status);
        }
    }
}

bool supervisor_reap(Supervisor *supervisor)
{
    for (;;) {
        int wait_status = 0;
        struct rusage usage;
        pid_t pid = wait4(-1, &wait_status, WNOHANG | __WALL, &usage);
        if (pid <= 0)
            return pid == 0 && (supervisor->phase < PHASE_LINGERING || !helpers_are_alone());
        child_ended(supervisor, pid, wait_status, &usage);
    }
}

static void on_timeout(void *supervisor)
{
    (void)supervisor_reap(supervisor);
    ending_stop(supervisor, END_TIMED_OUT, "the job has reached its timeout; stopping it");
}

static void set_timeout(Supervisor *supervisor, int64_t milliseconds)
{
    milliseconds = supervisor->paused_at ? 0 : milliseconds;
    timer_stop(&supervisor->loop, &supervisor->timeout);
    warning_signal_schedule(supervisor, delay_of_milliseconds(milliseconds));
    reminder_schedule(supervisor, delay_of_milliseconds(milliseconds));
    if (milliseconds <= 0 || supervisor->phase >= PHASE_LINGERING)
        return;
    int64_t deadline = supervisor->started_at + delay_of_milliseconds(milliseconds);
    timer_start(&supervisor->loop, &supervisor->timeout, deadline - monotonic_time());
}

static void obey_orders(Supervisor *supervisor)
{
    char text[ORDERS_TEXT_SIZE] = "";
    if (message_has(supervisor->plan, PLAN_SCHEDULER) || message_has(supervisor->plan, PLAN_IS_TENANT))
        folder_refresh(".");
    Orders orders = readlink(TASK_ORDERS_FILE, text, sizeof text - 1) > 0 ? orders_parse(text) : NO_ORDERS;
    if (orders.kill)
        ending_kill(supervisor, "killing the job, as requested");
    else if (orders.stop)
        ending_stop(supervisor, END_STOPPED, "stopping the job, as requested");
    bool as_planned = orders.timeout == ORDERS_PLANNED_TIMEOUT;
    set_timeout(supervisor, as_planned ? message_number(supervisor->plan, PLAN_TIMEOUT) : orders.timeout);
}

void supervisor_pause_timeout(Supervisor *supervisor)
{
    supervisor->paused_at = monotonic_time();
    set_timeout(supervisor, 0);
}

int64_t supervisor_resume_timeout(Supervisor *supervisor)
{
    int64_t pause = supervisor->paused_at ? monotonic_time() - supervisor->paused_at : 0;
    supervisor->started_at += pause;
    supervisor->paused_at = 0;
    obey_orders(supervisor);
    return pause;
}

static void look_for_orders(void *context)
{
    Supervisor *supervisor = context;
    (void)supervisor_reap(supervisor);
    obey_orders(supervisor);
    timer_start(&supervisor->loop, &supervisor->next_look, ORDERS_INTERVAL);
}

static void on_signal(void *context, uint32_t events)
{
    (void)events;
    Supervisor *supervisor = context;
    struct signalfd_siginfo received;
    if (read(supervisor->signals.descriptor, &received, sizeof received) != sizeof received)
        return;
    /* Without reaping first: at a shutdown the task's processes die of the same TERM. A HUP changes nothing.
     */
    if (received.ssi_signo == SIGTERM || received.ssi_signo == SIGINT)
        ending_terminate(supervisor);
    if (received.ssi_signo == SIGCHLD || received.ssi_signo == SIGUSR1)
        (void)supervisor_reap(supervisor);
    /* After reaping: an exit that came before a stop wins. */
    if (received.ssi_signo == SIGUSR1)
        obey_orders(supervisor);
}

/* An ignored signal would stay ignored in the task, and an ignored CHLD loses exit statuses. This asks the
 * kernel directly, because libc refuses the signals that it keeps for threads. */
static void reset_signals(void)
{
    static const uint64_t default_action[8];
    for (int number = 1; number < NSIG; number++)
        (void)syscall(SYS_rt_sigaction, number, default_action, NULL, NSIG / 8);
}

static bool watch_signals(Supervisor *supervisor, Failure *failure)
{
    /* The last two are taken so that a failed write is only an error. */
    static const int taken[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGPIPE, SIGXFSZ};
    sigset_t set;
    (void)sigemptyset(&set);
    for (size_t index = 0; index < sizeof taken / sizeof *taken; index++)
        (void)sigaddset(&set, taken[index]);
    (void)sigprocmask(SIG_SETMASK, &set, NULL);
    reset_signals();
    Source *signals = &supervisor->signals;
    signals->descriptor = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->descriptor < 0 || !loop_watch(&supervisor->loop, signals, EPOLLIN))
        return fail(failure, errno, "cannot watch for signals");
    return true;
}

/* Keeps nothing of the launcher's but stdin and stderr. */
static bool detach(Failure *failure)
{
    (void)setsid();
    int null = open("/dev/null", O_RDWR);
    if (null < 0 || dup2(null, STDOUT_FILENO) < 0)
        return fail(failure, errno, "cannot open /dev/null");
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        (void)dup2(null, STDERR_FILENO);
    close_descriptors_from(STDERR_FILENO + 1);
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || fail(failure, errno, "cannot become a subreaper");
}

static bool read_plan(const char *folder, Buffer *plan, Failure *failure)
{
    if (chdir(folder) != 0)
        return fail(failure, errno, "cannot enter the task folder");
    if (!read_file(TASK_PLAN_FILE, PLAN_SIZE_LIMIT, plan, failure))
        return false;
    if (message_number(buffer_bytes(plan), PLAN_VERSION) != PLAN_FORMAT)
        return fail(failure, 0, "the plan is damaged, or was written by another version of Stoker");
    const char *token = message_text(buffer_bytes(plan), PLAN_TOKEN);
    return (*token && !strchr(token, '/')) || fail(failure, 0, "the plan has no valid token");
}

static ClaimResult claim_task(Supervisor *supervisor, Failure *failure)
{
    ProcessStatus self;
    if (!process_read_status(getpid(), &self)) {
        (void)fail(failure, 0, "cannot read /proc; mount it");
        return CLAIM_FAILED;
    }
    AUTO_BUFFER claim = record_new(RECORD_CLAIM, NULL);
    message_add_number(&claim, CLAIM_VERSION, TASK_FORMAT);
    if (!is_contained(supervisor->plan))
        message_add_number(&claim, RECORD_PID, getpid());
    message_add_number(&claim, CLAIM_START_TICKS, self.start_ticks);
    message_add_text(&claim, CLAIM_BOOT_ID, boot_id());
    message_add_text(&claim, CLAIM_HOST, host_name());
    limits_init(&supervisor->limits, supervisor->plan, &claim);
    return records_claim(&supervisor->records, &claim, failure);
}

static void supervise(Supervisor *supervisor)
{
    Bytes plan = supervisor->plan;
    (void)dup2(STDIN_FILENO, STDERR_FILENO);
    if (message_has(plan, PLAN_UMASK))
        (void)umask((mode_t)message_number(plan, PLAN_UMASK) & 0777);
    logs_init(&supervisor->logs, &supervisor->loop, &supervisor->records,
              message_optional_text(plan, PLAN_LOG_FOLDER), message_number(plan, PLAN_LOG_LIMIT));
    supervisor->logs.mask = mask_of_plan(plan);
    Failure failure;
    if (!membership_begin(supervisor, &failure))
        ending_begin(supervisor, END_START_FAILED, (ExitStatus){0}, failure.text);
    obey_orders(supervisor);
    if (message_has(plan, PLAN_SCHEDULER))
        timer_start(&supervisor->loop, &supervisor->next_look, ORDERS_INTERVAL);
    if (supervisor->phase == PHASE_STEPS)
        startup_begin(supervisor);
    while (supervisor->phase < PHASE_LINGERING || supervisor_reap(supervisor) ||
           membership_is_busy(&supervisor->membership))
        loop_step(&supervisor->loop);
    ending_finish(supervisor);
}

static void supervisor_clear(Supervisor *supervisor)
{
    loop_close(&supervisor->loop, &supervisor->gate);
    loop_close(&supervisor->loop, &supervisor->signals);
    membership_clear(&supervisor->membership);
    health_clear(&supervisor->health);
    helper_clear(&supervisor->warning_signal.sender);
    loop_clear(&supervisor->loop);
    sessions_clear(&supervisor->sessions);
    limits_clear(&supervisor->limits);
    process_list_clear(&supervisor->processes);
    buffer_clear(&supervisor->snapshot);
    roster_clear(&supervisor->facts.roster);
    free(supervisor->facts.scratch);
    free(supervisor->facts.metrics);
}

static int exit_code_of(const Supervisor *supervisor)
{
    if (supervisor->reason == END_EXITED && !exit_is_failure(supervisor->status))
        return EXIT_SUCCESS;
    return supervisor->status.code != 0 ? supervisor->status.code : EXIT_FAILURE;
}

/* `exit_code` is set if the task was run. */
static bool claim_and_run(const char *folder, RunMode mode, const char *obstacle, int *exit_code,
                          Failure *failure)
{
    AUTO_BUFFER plan = {0};
    __attribute__((cleanup(supervisor_clear))) Supervisor supervisor = {
        .pid = getpid(),
        .obstacle = obstacle,
        .loop.descriptor = -1,
        .signals = {.descriptor = -1, .handler = on_signal, .context = &supervisor},
        .gate.descriptor = -1,
        .timeout = {.handler = on_timeout, .context = &supervisor},
        .next_look = {.handler = look_for_orders, .context = &supervisor},
    };
    membership_init(&supervisor);
    if (!detach(failure) || !loop_init(&supervisor.loop, failure) || !watch_signals(&supervisor, failure))
        return false;
    if (mode == RUN_HELD && read(STDIN_FILENO, &(char){0}, 1) != 1)
        return true;
    (void)dup2(STDOUT_FILENO, STDIN_FILENO);
    supervisor.started_at = monotonic_time();
    /* Without a plan, the task has ended or was deleted. */
    if (!read_plan(folder, &plan, failure))
        return failure->code == ENOENT;
    supervisor.plan = buffer_bytes(&plan);
    if (!container_enter(supervisor.plan, failure))
        return false;
    ClaimResult result = claim_task(&supervisor, failure);
    if (result == CLAIM_WON) {
        supervise(&supervisor);
        *exit_code = exit_code_of(&supervisor);
    } else if (result == CLAIM_LOST && is_contained(supervisor.plan)) {
        ending_sweep_container(&supervisor);
    }
    return result != CLAIM_FAILED;
}

static int take_task(const char *folder, RunMode mode, const char *obstacle)
{
    Failure failure;
    int exit_code = EXIT_FAILURE;
    if (claim_and_run(folder, mode, obstacle, &exit_code, &failure))
        return mode == RUN_WITH_STATUS ? exit_code : EXIT_SUCCESS;
    (void)fprintf(stderr, "%s: %s\n", folder, failure.text);
    return EXIT_FAILURE;
}

int run_task(const char *folder, RunMode mode)
{
    return take_task(folder, mode, NULL);
}

int fail_task(const char *folder, const char *why)
{
    return take_task(folder, RUN_PLAIN, why);
}
