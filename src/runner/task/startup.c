/* Brings a task up: folders, GPUs, steps, the set-up phase, the processes. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/container.h"
#include "runner/task/devices.h"
#include "runner/task/snapshot.h"
#include "runner/task/spawn.h"
#include "runner/task/supervisor.h"
#include "runner/task/unpack.h"
#include "wire/message.h"
#include "wire/plan.h"

#define UNTITLED_STEP "preparing the task"

static const char *scratch_or_empty(const Supervisor *supervisor)
{
    return supervisor->scratch ? supervisor->scratch : "";
}

/* An exit code of 0 means that there was no process. */
static ExitStatus status_of_failed_start(int exit_code)
{
    return (ExitStatus){.known = exit_code != 0, .code = exit_code};
}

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
    spawn.output = logs_inlet(&supervisor->logs, prefix, LOG_STDOUT, &failure);
    spawn.errors = logs_inlet(&supervisor->logs, prefix, LOG_STDERR, &failure);
    AUTO_COMMAND command = command_of_process(supervisor->plan, process, scratch_or_empty(supervisor));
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
    records_add(&supervisor->records, &running);
    if (limits->sampler.timer.running && *limits->trouble.text) {
        AUTO_FREE char *text = text_format("limits are kept by sampling: %s", limits->trouble.text);
        records_add_text(&supervisor->records, RECORD_NOTICE, text);
    }
}

static bool start_remaining_processes(Supervisor *supervisor)
{
    supervisor->phase = PHASE_RUNNING;
    for (Bytes process; message_take(&supervisor->processes_left, PLAN_PROCESS, &process);)
        if (!start_process(supervisor, process, (Spawn){.gate = -1, .limits = &supervisor->limits}))
            return false;
    record_running(supervisor);
    return true;
}

static void on_gate(void *context, uint32_t events)
{
    (void)events;
    Supervisor *supervisor = context;
    char line[16 * 1024];
    ssize_t count = read(supervisor->gate.descriptor, line, sizeof line);
    Buffer *snapshot = &supervisor->sessions.snapshot;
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
    limits_create_groups(&supervisor->limits);
    limits_adopt_descendants(&supervisor->limits);
    if (start_remaining_processes(supervisor))
        (void)send(supervisor->gate.descriptor, "\n", 1, MSG_NOSIGNAL);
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

static void start_processes(Supervisor *supervisor)
{
    supervisor->processes_left = supervisor->plan;
    if (!message_has(supervisor->plan, PLAN_PROCESS)) {
        ending_begin(supervisor, END_EXITED, (ExitStatus){.known = true}, NULL);
    } else if (message_optional_text(message_bytes(supervisor->plan, PLAN_PROCESS), PROCESS_SETUP_TITLE)) {
        start_setup_phase(supervisor);
    } else {
        limits_create_groups(&supervisor->limits);
        (void)start_remaining_processes(supervisor);
    }
}

/* Runs in a child, so that the runner goes on taking orders and stays small. */
static bool do_file_step(Bytes step, Failure *failure)
{
    const char *path = message_text(step, STEP_PATH);
    switch (message_number(step, STEP_KIND)) {
    case STEP_UNPACK:
        return unpack_package(message_text(step, STEP_BLOBS), message_text(step, STEP_PACKAGE), path,
                              failure);
    case STEP_WRITE:
        return make_parent_folders(path, 0777, failure) &&
               replace_file(path, message_bytes(step, STEP_CONTENT), 0600, failure);
    default:
        return fail(failure, 0, "this runner is too old for a step of the plan; upgrade it");
    }
}

static pid_t spawn_step(Supervisor *supervisor, Bytes step, int *ret_exit_code, Failure *failure)
{
    int output = logs_inlet(&supervisor->logs, "", LOG_SETUP, failure);
    if (output < 0)
        return -1;
    Spawn spawn = {.plan = supervisor->plan, .output = output, .errors = output, .gate = -1};
    if (message_number(step, STEP_KIND) != STEP_COMMAND)
        return spawn_work(&spawn, do_file_step, step, failure);
    AUTO_COMMAND command = command_of_step(supervisor->plan, step, scratch_or_empty(supervisor));
    return spawn_command(&spawn, &command, ret_exit_code, failure);
}

static void start_step(Supervisor *supervisor, Bytes step)
{
    const char *title = message_text(step, STEP_TITLE);
    supervisor->title = *title ? title : UNTITLED_STEP;
    if (*title)
        logs_announce(&supervisor->logs, RECORD_STEP, title);
    Failure failure;
    int exit_code = 0;
    pid_t pid = spawn_step(supervisor, step, &exit_code, &failure);
    if (pid > 0) {
        supervisor->step = pid;
        return;
    }
    logs_note(&supervisor->logs, failure.text);
    ending_begin(supervisor, END_SETUP_FAILED, status_of_failed_start(exit_code), supervisor->title);
}

static bool step_is_done(Bytes step)
{
    return message_number(step, STEP_KIND) == STEP_UNPACK && access(message_text(step, STEP_PATH), F_OK) == 0;
}

static void advance(Supervisor *supervisor)
{
    for (Bytes step; message_take(&supervisor->steps_left, PLAN_STEP, &step);) {
        if (!step_is_done(step)) {
            start_step(supervisor, step);
            return;
        }
    }
    start_processes(supervisor);
}

void startup_step_ended(Supervisor *supervisor, ExitStatus status)
{
    supervisor->step = 0;
    if (supervisor->phase != PHASE_STEPS)
        return;
    logs_drain(&supervisor->logs);
    if (exit_is_failure(status))
        ending_begin(supervisor, END_SETUP_FAILED, status, supervisor->title);
    else
        advance(supervisor);
}

static bool make_scratch(Supervisor *supervisor, Failure *failure)
{
    const char *parent = message_optional_text(supervisor->plan, PLAN_SCRATCH_PARENT);
    if (!parent)
        return true;
    char *path = text_format("%s/" JOB_NAME_PREFIX "%s", parent, message_text(supervisor->plan, PLAN_TOKEN));
    /* The parent may be open to everyone, so a folder that is already there is not ours. */
    if (mkdir(path, 0700) == 0 ||
        (errno == ENOENT && make_folders(parent, 0777, NULL) && mkdir(path, 0700) == 0)) {
        supervisor->scratch = path;
        return true;
    }
    (void)fail(failure, errno, "cannot make the scratch folder %s", path);
    free(path);
    return false;
}

static bool make_task_folders(Supervisor *supervisor, Failure *failure)
{
    MESSAGE_FOREACH(field, supervisor->plan, PLAN_FOLDER) {
        const char *path = field_text(field);
        if (path && !make_folders(path, 0777, failure))
            return false;
    }
    return make_scratch(supervisor, failure);
}

void startup_begin(Supervisor *supervisor)
{
    Failure failure;
    supervisor->steps_left = supervisor->plan;
    if (make_task_folders(supervisor, &failure))
        devices_take(supervisor, advance);
    else
        fail_to_start(supervisor, 0, &failure);
}
