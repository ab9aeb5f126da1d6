/* Brings a task up: folders, devices, ports, the meeting, the set-up phase, the processes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/gang/remote_shell.h"
#include "runner/system/files.h"
#include "runner/task/container.h"
#include "runner/task/datasets.h"
#include "runner/task/devices.h"
#include "runner/task/scratch.h"
#include "runner/task/snapshot.h"
#include "runner/task/spawn.h"
#include "runner/task/supervisor.h"
#include "wire/message.h"
#include "wire/plan.h"

static void fail_to_start(Supervisor *supervisor, int exit_code, const Failure *failure)
{
    ending_begin(supervisor, END_START_FAILED, status_of_failed_start(exit_code), failure->text);
}

/* Takes the gate and the limits from `spawn`. If the process does not start, the task ends. */
static bool start_process(Supervisor *supervisor, Bytes process, Spawn spawn)
{
    Failure failure;
    const char *prefix = message_text(process, PROCESS_LOG_PREFIX);
    spawn.plan = supervisor->plan;
    spawn.snapshot = buffer_bytes(&supervisor->snapshot);
    spawn.output = logs_inlet(&supervisor->logs, prefix, LOG_STDOUT, &failure);
    spawn.errors = logs_inlet(&supervisor->logs, prefix, LOG_STDERR, &failure);
    AUTO_COMMAND command = command_of_process(supervisor->plan, spawn.snapshot, process, &supervisor->facts);
    int exit_code = 0;
    pid_t pid =
        spawn.output < 0 || spawn.errors < 0 ? -1 : spawn_command(&spawn, &command, &exit_code, &failure);
    if (pid < 0) {
        fail_to_start(supervisor, exit_code, &failure);
        return false;
    }
    process_list_add(&supervisor->processes, pid);
    supervisor->living_processes++;
    return true;
}

static void record_running(Supervisor *supervisor)
{
    Limits *limits = &supervisor->limits;
    AUTO_BUFFER running = record_new(RECORD_RUNNING, NULL);
    if (!is_contained(supervisor->plan))
        message_add_number(&running, RECORD_PID, supervisor->processes.pids[0]);
    message_add_text(&running, RUNNING_LOGOUT, getenv(LOGOUT_VARIABLE));
    limits_enforce(limits, &supervisor->loop, &running);
    sessions_begin(supervisor, &running);
    tenancy_begin(supervisor);
    watch_begin(supervisor);
    health_begin(supervisor);
    records_add(&supervisor->records, &running);
    if (limits->sampler.timer.running && *limits->trouble.text) {
        AUTO_FREE char *text = text_format("limits are kept by sampling: %s", limits->trouble.text);
        records_add_text(&supervisor->records, RECORD_NOTICE, text);
    }
}

static void start_running(Supervisor *supervisor)
{
    bool had_setup = supervisor->phase == PHASE_SETUP;
    supervisor->phase = PHASE_RUNNING;
    ports_yield(&supervisor->ports);
    limits_create_groups(&supervisor->limits);
    if (had_setup)
        limits_adopt_descendants(&supervisor->limits);
    for (Bytes process; message_take(&supervisor->processes_left, PLAN_PROCESS, &process);)
        if (!start_process(supervisor, process, (Spawn){.gate = -1, .limits = &supervisor->limits}))
            return;
    record_running(supervisor);
    if (had_setup)
        (void)send(supervisor->gate.descriptor, "\n", 1, MSG_NOSIGNAL);
}

static void on_gate(void *context, uint32_t events)
{
    (void)events;
    Supervisor *supervisor = context;
    char line[16 * 1024];
    ssize_t count = read(supervisor->gate.descriptor, line, sizeof line);
    Buffer *snapshot = &supervisor->snapshot;
    if (count > 0 && snapshot->size < SNAPSHOT_LINE_LIMIT)
        buffer_append(snapshot, line, (size_t)count);
    if (count > 0 && !memchr(line, '\n', (size_t)count))
        return;
    /* A gate that does not open stays unanswered rather than closed, which a shell might take for leave. */
    (void)loop_watch(&supervisor->loop, &supervisor->gate, 0);
    if (count <= 0 || supervisor->phase != PHASE_SETUP)
        return;
    snapshot_decode(snapshot);
    logs_drain(&supervisor->logs);
    membership_wait(supervisor, BARRIER_START, start_running);
}

/* Returns the process's end, or -1. */
static int open_gate(Supervisor *supervisor, Failure *failure)
{
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        supervisor->gate = (Source){.descriptor = ends[0], .handler = on_gate, .context = supervisor};
        if (loop_watch(&supervisor->loop, &supervisor->gate, EPOLLIN))
            return ends[1];
    }
    descriptor_clear(&ends[1]);
    (void)fail(failure, errno, "cannot make a socket");
    return -1;
}

static void start_setup_phase(Supervisor *supervisor)
{
    Bytes process = {0};
    (void)message_take(&supervisor->processes_left, PLAN_PROCESS, &process);
    supervisor->phase = PHASE_SETUP;
    if (message_number(supervisor->plan, PLAN_PORTS_FOR_SETUP))
        ports_yield(&supervisor->ports);
    supervisor->title = message_text(process, PROCESS_SETUP_TITLE);
    logs_announce(&supervisor->logs, RECORD_STEP, supervisor->title);
    Failure failure;
    int output = logs_inlet(&supervisor->logs, "", LOG_SETUP, &failure);
    AUTO_CLOSE int gate = output < 0 ? -1 : open_gate(supervisor, &failure);
    if (gate < 0)
        fail_to_start(supervisor, 0, &failure);
    else
        (void)start_process(supervisor, process, (Spawn){.gate = gate, .setup_output = output});
}

void startup_after_steps(Supervisor *supervisor)
{
    /* Each takes eight descriptors for its logs. */
    if (message_bytes_at(supervisor->plan, PLAN_PROCESS, 1).size > 0)
        descriptors_raise_limit();
    supervisor->processes_left = supervisor->plan;
    if (!message_has(supervisor->plan, PLAN_PROCESS)) {
        ending_begin(supervisor, END_EXITED, (ExitStatus){.known = true}, NULL);
    } else if (message_optional_text(message_bytes(supervisor->plan, PLAN_PROCESS), PROCESS_SETUP_TITLE)) {
        start_setup_phase(supervisor);
    } else {
        membership_wait(supervisor, BARRIER_START, start_running);
    }
}

static void after_meeting(Supervisor *supervisor)
{
    Failure failure;
    if (message_number(supervisor->plan, PLAN_PEER_SESSIONS) &&
        !remote_shell_install(supervisor->facts.scratch, &supervisor->facts.roster, &failure))
        fail_to_start(supervisor, 0, &failure);
    else
        datasets_provide(supervisor, steps_run);
}

static void meet(Supervisor *supervisor)
{
    Failure failure;
    AUTO_BUFFER member = {0};
    Ports *ports = &supervisor->ports;
    if (!ports_take(ports, message_number(supervisor->plan, PLAN_PORT_COUNT), &failure) ||
        !sessions_invite_peers(supervisor, &member, &failure)) {
        fail_to_start(supervisor, 0, &failure);
        return;
    }
    message_add_text(&member, MEMBER_HOST, host_name());
    for (int index = 0; index < ports->count; index++)
        message_add_number(&member, MEMBER_PORT, ports->held[index].number);
    MESSAGE_FOREACH(device, devices_held(), PLAN_DEVICE)
        message_add_bytes(&member, MEMBER_DEVICE, device);
    membership_meet(supervisor, buffer_bytes(&member), after_meeting);
}

static bool make_task_folders(Supervisor *supervisor, Failure *failure)
{
    MESSAGE_FOREACH(field, supervisor->plan, PLAN_FOLDER) {
        const char *path = field_text(field);
        if (path && !make_folders(path, 0777, failure))
            return false;
    }
    return scratch_make(supervisor->plan, &supervisor->facts, &supervisor->logs, failure);
}

/* Only at the meeting is the gang sure to hear of it. */
static void report_obstacle(Supervisor *supervisor)
{
    ending_begin(supervisor, END_START_FAILED, (ExitStatus){0}, supervisor->obstacle);
}

void startup_begin(Supervisor *supervisor)
{
    Failure failure;
    supervisor->steps_left = supervisor->plan;
    if (supervisor->obstacle)
        membership_meet(supervisor, (Bytes){0}, report_obstacle);
    else if (make_task_folders(supervisor, &failure))
        devices_take(supervisor, meet);
    else
        fail_to_start(supervisor, 0, &failure);
}
