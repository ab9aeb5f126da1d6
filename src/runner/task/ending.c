/* Takes a task down: TERM, the grace, KILL, then the clean-up and the end record. */
#include <signal.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/container.h"
#include "runner/task/datasets.h"
#include "runner/task/delegate.h"
#include "runner/task/devices.h"
#include "runner/task/scratch.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    /* Long enough for a `tee` or the like to see the end of its input. */
    LINGER_TIME = 250 * MILLISECOND,
    KILL_INTERVAL = 50 * MILLISECOND,
    TERM_DELAY = 250 * MILLISECOND,
};

/* Signals whole process groups: unlike a list of processes, a group includes the child that is just being
 * forked. Every group of a descendant is the task's, except the runner's own. */
static void signal_descendants(Bytes plan, int signal_number)
{
    AUTO_PROCESS_LIST descendants = {0};
    find_task_processes(getpid(), &descendants);
    if (signal_number == SIGTERM && message_number(plan, PLAN_HAS_TENANTS))
        tenancy_leave_out_processes(&descendants);
    AUTO_PROCESS_LIST targets = {0};
    for (size_t index = 0; index < descendants.count; index++) {
        pid_t group = getpgid(descendants.pids[index]);
        pid_t target = group <= 1 || group == getpgrp() ? descendants.pids[index] : -group;
        if (!process_list_holds(&targets, target))
            process_list_add(&targets, target);
    }
    process_list_signal(&targets, signal_number);
    process_list_signal(&targets, SIGCONT);
}

static void escalate_after(Supervisor *supervisor, int64_t delay, void (*handler)(void *))
{
    supervisor->escalation.handler = handler;
    supervisor->escalation.context = supervisor;
    timer_start(&supervisor->loop, &supervisor->escalation, delay);
}

static void kill_everything(void *context)
{
    Supervisor *supervisor = context;
    supervisor->phase = PHASE_KILLING;
    limits_kill_members(&supervisor->limits);
    signal_descendants(supervisor->plan, SIGKILL);
    escalate_after(supervisor, KILL_INTERVAL, kill_everything);
}

static void on_grace_over(void *context)
{
    Supervisor *supervisor = context;
    if (!supervisor_reap(supervisor))
        return;
    logs_note(&supervisor->logs, "the grace period is over; killing what is left");
    kill_everything(supervisor);
}

static void begin_grace(Supervisor *supervisor)
{
    supervisor->phase = PHASE_GRACE;
    limits_stop_pausing(&supervisor->limits);
    if (supervisor->reason == END_TERMINATED || !delegate_send_term(supervisor->plan))
        signal_descendants(supervisor->plan, SIGTERM);
    escalate_after(supervisor, delay_of_milliseconds(message_number(supervisor->plan, PLAN_GRACE)),
                   on_grace_over);
}

static void on_linger_over(void *context)
{
    Supervisor *supervisor = context;
    if (!supervisor_reap(supervisor))
        return;
    logs_announce(&supervisor->logs, RECORD_STOPPING, "stopping the processes that the job left running");
    begin_grace(supervisor);
}

/* False if it was settled before. */
static bool settle(Supervisor *supervisor, EndReason reason)
{
    if (supervisor->phase >= PHASE_LINGERING)
        return false;
    supervisor->phase = PHASE_LINGERING;
    supervisor->reason = reason;
    timer_stop(&supervisor->loop, &supervisor->timeout);
    sessions_end(supervisor);
    return true;
}

/* At a logout or a shutdown systemd sends TERM to one cgroup after another, so a process of the task may die
 * of it just before the runner gets its own. */
static bool died_of_general_term(ExitStatus status)
{
    if (status.signal_number != SIGTERM && status.code != 128 + SIGTERM)
        return false;
    sigset_t term;
    (void)sigemptyset(&term);
    (void)sigaddset(&term, SIGTERM);
    return sigtimedwait(&term, NULL, &(struct timespec){.tv_nsec = TERM_DELAY * 1000L}) == SIGTERM;
}

void ending_begin(Supervisor *supervisor, EndReason reason, ExitStatus status, const char *text)
{
    if (supervisor->phase < PHASE_LINGERING && died_of_general_term(status)) {
        supervisor->status = status;
        ending_terminate(supervisor);
    }
    if (!settle(supervisor, reason))
        return;
    supervisor->status = status;
    health_check_output(supervisor);
    membership_report(supervisor, reason, status);
    if (text)
        (void)fail(&supervisor->explanation, 0, "%s", text);
    /* Tenants hear of it before they can fail for want of their framework, and take the blame. */
    if (message_number(supervisor->plan, PLAN_HAS_TENANTS)) {
        begin_grace(supervisor);
        return;
    }
    if (supervisor->living_processes == 0) {
        escalate_after(supervisor, LINGER_TIME, on_linger_over);
        return;
    }
    logs_announce(&supervisor->logs, RECORD_STOPPING, "a process has failed; stopping the others");
    begin_grace(supervisor);
}

/* The hub hears of it before any process is signalled, and so before the failures that this may cause. */
static bool interrupt(Supervisor *supervisor, EndReason reason)
{
    exits_stop_doubting(supervisor);
    membership_report(supervisor, reason, (ExitStatus){0});
    return settle(supervisor, reason);
}

/* What befalls a whole gang is in the notes once: the hub tells of a failure, and rank 0 of the rest. */
static void announce_stop(Supervisor *supervisor, const char *why)
{
    EndReason reason = supervisor->reason;
    bool befalls_all = reason == END_STOPPED || reason == END_TIMED_OUT || reason == END_IDLE;
    if (reason == END_TERMINATED || (befalls_all && supervisor->facts.rank == 0))
        logs_note(&supervisor->logs, why);
    records_add_text(&supervisor->records, RECORD_STOPPING, why);
}

void ending_stop(Supervisor *supervisor, EndReason reason, const char *why)
{
    if (!interrupt(supervisor, reason))
        return;
    announce_stop(supervisor, why);
    begin_grace(supervisor);
}

void ending_terminate(Supervisor *supervisor)
{
    ending_stop(supervisor, END_TERMINATED, "the runner was told to terminate; stopping the job");
}

void ending_kill(Supervisor *supervisor, const char *why)
{
    if (interrupt(supervisor, END_STOPPED))
        announce_stop(supervisor, why);
    kill_everything(supervisor);
}

/* The plan stays while anything does, so that a later release finds it. */
static void clean_up(Supervisor *supervisor)
{
    Failure failure;
    if (!container_hand_over(supervisor->plan, &failure))
        records_add_text(&supervisor->records, RECORD_NOTICE, failure.text);
    bool clean = limits_remove_groups(&supervisor->limits, &failure);
    if (supervisor->facts.scratch && !scratch_remove(supervisor->plan, &failure))
        clean = false;
    if (clean)
        (void)unlink(TASK_PLAN_FILE);
    else
        records_add_text(&supervisor->records, RECORD_NOTICE, failure.text);
}

static const char *advise_on_failure(const Supervisor *supervisor)
{
    AUTO_FREE char *errors = supervisor->processes.count > 1
                                 ? text_format(LOG_PROCESS_PREFIX LOG_STDERR, (int)supervisor->status.process)
                                 : text_format(LOG_STDERR);
    return container_shared_memory_advice(supervisor->plan, supervisor->status.signal_number, errors);
}

void ending_finish(Supervisor *supervisor)
{
    watch_finish(supervisor);
    helpers_end();
    datasets_release();
    devices_release();
    ports_clear(&supervisor->ports);
    logs_close(&supervisor->logs);
    const char *text = *supervisor->explanation.text ? supervisor->explanation.text : NULL;
    if (supervisor->reason == END_EXITED && exit_is_failure(supervisor->status))
        text = advise_on_failure(supervisor);
    AUTO_BUFFER end = record_new(RECORD_END, text);
    message_add_number(&end, END_REASON, supervisor->reason);
    if (supervisor->status.signal_number != 0)
        message_add_number(&end, END_SIGNAL, supervisor->status.signal_number);
    else if (supervisor->status.known)
        message_add_number(&end, END_EXIT_CODE, supervisor->status.code);
    if (supervisor->processes.count > 1 && exit_is_failure(supervisor->status))
        message_add_number(&end, END_PROCESS, supervisor->status.process);
    membership_describe_verdict(&supervisor->membership, &end);
    message_add_number(&end, END_LOST_LOG_BYTES, supervisor->logs.lost_bytes);
    limits_report_usage(&supervisor->limits, &end);
    clean_up(supervisor);
    records_end(&supervisor->records, &end);
}

void ending_sweep_container(Supervisor *supervisor)
{
    Failure failure;
    (void)scratch_remove(supervisor->plan, &failure);
    (void)container_hand_over(supervisor->plan, &failure);
}
