/* Runs a plan's steps, one after another. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "runner/system/files.h"
#include "runner/task/container.h"
#include "runner/task/spawn.h"
#include "runner/task/supervisor.h"
#include "runner/task/unpack.h"
#include "wire/message.h"

#define UNTITLED_STEP "preparing the task"

static bool write_step_file(Bytes step, const Facts *facts, Failure *failure)
{
    const char *path = message_text(step, STEP_PATH);
    Bytes start = message_bytes(step, STEP_CONTENT);
    AUTO_BUFFER content = {0};
    buffer_append(&content, start.data, start.size);
    value_expand(&content, message_bytes(step, STEP_VALUE), facts);
    return make_parent_folders(path, 0777, failure) &&
           replace_file(path, buffer_bytes(&content), 0600, failure);
}

/* In place, since the engine has mounted the file. The task may well do without the names. */
static void name_hosts(Bytes step, const Facts *facts, bool is_in_container)
{
    AUTO_BUFFER lines = {0};
    buffer_append(&lines, "\n", 1);
    value_expand(&lines, message_bytes(step, STEP_VALUE), facts);
    AUTO_CLOSE int file = is_in_container ? open("/etc/hosts", O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (file < 0 || !write_all(file, buffer_bytes(&lines)))
        (void)dprintf(STDERR_FILENO,
                      "stoker: the tasks have no host names here; that takes Docker or Podman\n");
}

/* Runs in a child, so that the runner goes on taking orders and stays small. */
static bool do_file_step(void *context, Failure *failure)
{
    const Supervisor *supervisor = context;
    Bytes step = supervisor->step;
    switch (message_number(step, STEP_KIND)) {
    case STEP_UNPACK:
        return unpack_package(message_text(step, STEP_BLOBS), message_text(step, STEP_PACKAGE),
                              message_text(step, STEP_PATH), failure);
    case STEP_WRITE:
        return write_step_file(step, &supervisor->facts, failure);
    case STEP_NAME_HOSTS:
        name_hosts(step, &supervisor->facts, is_child_in_container(supervisor->plan));
        return true;
    default:
        return fail(failure, 0, "this runner is too old for a step of the plan; upgrade it");
    }
}

static pid_t spawn_step(Supervisor *supervisor, int *ret_exit_code, Failure *failure)
{
    int output = logs_inlet(&supervisor->logs, "", LOG_SETUP, failure);
    if (output < 0)
        return -1;
    Spawn spawn = {.plan = supervisor->plan, .output = output, .errors = output, .gate = -1};
    if (message_number(supervisor->step, STEP_KIND) != STEP_COMMAND)
        return spawn_work(&spawn, do_file_step, supervisor, failure);
    AUTO_COMMAND command = command_of_step(supervisor->plan, supervisor->step, &supervisor->facts);
    return spawn_command(&spawn, &command, ret_exit_code, failure);
}

static void fail_step(Supervisor *supervisor, int exit_code, const Failure *failure)
{
    logs_note(&supervisor->logs, failure->text);
    ending_begin(supervisor, END_SETUP_FAILED, status_of_failed_start(exit_code), supervisor->title);
}

static void start_step(Supervisor *supervisor)
{
    const char *title = message_text(supervisor->step, STEP_TITLE);
    if (*title)
        logs_announce(&supervisor->logs, RECORD_STEP, title);
    Failure failure;
    int exit_code = 0;
    pid_t pid = spawn_step(supervisor, &exit_code, &failure);
    if (pid > 0)
        supervisor->step_process = pid;
    else
        fail_step(supervisor, exit_code, &failure);
}

/* What another host has made is seen only once NFS is asked about its folder. */
static void go_on_after_shared_step(Supervisor *supervisor)
{
    AUTO_FREE char *claims = path_parent(message_text(supervisor->step, STEP_ONCE));
    AUTO_FREE char *results = path_parent(message_text(supervisor->step, STEP_PATH));
    folder_refresh(claims);
    folder_refresh(results);
    steps_run(supervisor);
}

static void finish_step(Supervisor *supervisor)
{
    if (message_has(supervisor->step, STEP_ONCE))
        membership_wait(supervisor, BARRIER_STEP, go_on_after_shared_step);
    else
        steps_run(supervisor);
}

static bool step_is_done(Bytes step)
{
    return message_number(step, STEP_KIND) == STEP_UNPACK && access(message_text(step, STEP_PATH), F_OK) == 0;
}

/* A claim needs no lock, which not every shared file system has: if its taker dies, so does the gang. */
static bool claim_step(Bytes step, bool *ret_is_ours, Failure *failure)
{
    const char *path = message_optional_text(step, STEP_ONCE);
    AUTO_CLOSE int claim = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (path && claim < 0 && errno != EEXIST)
        return fail(failure, errno, "cannot create %s", path);
    *ret_is_ours = !path || claim >= 0;
    return true;
}

void steps_run(Supervisor *supervisor)
{
    if (!message_take(&supervisor->steps_left, PLAN_STEP, &supervisor->step)) {
        startup_after_steps(supervisor);
        return;
    }
    const char *title = message_text(supervisor->step, STEP_TITLE);
    supervisor->title = *title ? title : UNTITLED_STEP;
    Failure failure;
    bool is_ours = false;
    if (message_number(supervisor->step, STEP_KIND) == STEP_WAIT)
        membership_wait(supervisor, BARRIER_STEP, steps_run);
    else if (!claim_step(supervisor->step, &is_ours, &failure))
        fail_step(supervisor, 0, &failure);
    else if (is_ours && !step_is_done(supervisor->step))
        start_step(supervisor);
    else
        finish_step(supervisor);
}

void steps_child_ended(Supervisor *supervisor, ExitStatus status)
{
    supervisor->step_process = 0;
    if (supervisor->phase != PHASE_STEPS)
        return;
    logs_drain(&supervisor->logs);
    if (exit_is_failure(status))
        ending_begin(supervisor, END_SETUP_FAILED, status, supervisor->title);
    else
        finish_step(supervisor);
}
