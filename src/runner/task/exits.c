/* Decides which exit of a task's processes ends the task.
 *
 * When one process crashes, those that talk to it fail too, and may be quicker to exit. So a failure that
 * sounds like an echo (PLAN_ECHO) is held back for a moment, here and then by the hub, in case the true one
 * follows. */
#include <signal.h>
#include <string.h>

#include "runner/task/supervisor.h"
#include "wire/message.h"

enum {
    /* In all, so that a gang is signalled within a second even if nothing follows the echo. */
    DOUBT_TIME = 800 * MILLISECOND,
    ECHO_SEARCH_SIZE = 8 * 1024,
};

static bool log_has_echo(Supervisor *supervisor, const char *prefix, const char *name)
{
    AUTO_BUFFER tail = {0};
    logs_read_tail(&supervisor->logs, prefix, name, ECHO_SEARCH_SIZE, &tail);
    for (size_t index = 0; index < tail.size; index++)
        tail.data[index] = tail.data[index] ? tail.data[index] : ' ';
    MESSAGE_FOREACH(echo, supervisor->plan, PLAN_ECHO)
        if (field_text(echo) && strcasestr(buffer_text(&tail), field_text(echo)))
            return true;
    return false;
}

static bool is_echo(Supervisor *supervisor, ExitStatus status)
{
    if (!message_has(supervisor->plan, PLAN_ECHO))
        return false;
    if (status.signal_number == SIGPIPE)
        return true;
    Bytes process = message_bytes_at(supervisor->plan, PLAN_PROCESS, status.process);
    const char *prefix = message_text(process, PROCESS_LOG_PREFIX);
    return log_has_echo(supervisor, prefix, LOG_STDERR) || log_has_echo(supervisor, prefix, LOG_STDOUT);
}

static void end_with_echo(Supervisor *supervisor)
{
    timer_stop(&supervisor->loop, &supervisor->doubt);
    ending_begin(supervisor, END_EXITED, supervisor->echo, NULL);
}

static void on_doubt_over(void *context)
{
    Supervisor *supervisor = context;
    (void)supervisor_reap(supervisor);
    end_with_echo(supervisor);
}

void exits_stop_doubting(Supervisor *supervisor)
{
    if (supervisor->doubt.running)
        end_with_echo(supervisor);
}

static void hold_back(Supervisor *supervisor, ExitStatus status)
{
    if (supervisor->echo.known)
        return;
    supervisor->echo = status;
    supervisor->echo.doubted_until = monotonic_time() + DOUBT_TIME;
    supervisor->doubt = (Timer){.handler = on_doubt_over, .context = supervisor};
    bool leaves_half_to_hub = message_has(supervisor->plan, PLAN_GANG);
    timer_start(&supervisor->loop, &supervisor->doubt, leaves_half_to_hub ? DOUBT_TIME / 2 : DOUBT_TIME);
}

static void running_process_ended(Supervisor *supervisor, ExitStatus status)
{
    if (exit_is_failure(status) && !is_echo(supervisor, status)) {
        timer_stop(&supervisor->loop, &supervisor->doubt);
        ending_begin(supervisor, END_EXITED, status, NULL);
        return;
    }
    if (exit_is_failure(status))
        hold_back(supervisor, status);
    if (supervisor->living_processes == 0 && supervisor->echo.known)
        end_with_echo(supervisor);
    else if (supervisor->living_processes == 0)
        ending_begin(supervisor, END_EXITED, status, NULL);
}

void exits_process_ended(Supervisor *supervisor, ExitStatus status)
{
    supervisor->living_processes--;
    if (supervisor->phase == PHASE_SETUP)
        ending_begin(supervisor, END_SETUP_FAILED, status, supervisor->title);
    else if (supervisor->phase == PHASE_RUNNING)
        running_process_ended(supervisor, status);
    else if (supervisor->reason != END_START_FAILED && !exit_is_failure(supervisor->status))
        supervisor->status = status;
}
