/* What a running task tells the job's vigil (runner/gang/vigil.h): its pulse, its stacks, and warnings. */
#include "runner/system/files.h"
#include "runner/task/command.h"
#include "runner/task/supervisor.h"
#include "runner/watch/bad_loss.h"
#include "runner/watch/capture.h"
#include "runner/watch/watcher.h"
#include "wire/message.h"
#include "wire/odd_one.h"

enum {
    LONGEST_PULSE_INTERVAL = 10 * SECOND,
    LOOK_PATIENCE = 5 * SECOND,
    LOSS_SEARCH_SIZE = 4 * 1024,
    FEWEST_IDLE_SAMPLES = 4,
};

static void warn(Supervisor *supervisor, WarningKind kind, const char *text)
{
    supervisor->health.has_warned[kind] = true;
    AUTO_BUFFER call = {0};
    message_add_number(&call, CALL_REASON, kind);
    message_add_text(&call, CALL_TEXT, text);
    membership_tell_vigil(supervisor, CALL_WARN, buffer_bytes(&call));
}

static bool warn_of_bad_loss(void *supervisor, Bytes tail)
{
    Bytes words = find_bad_loss(tail, tail.size >= LOSS_SEARCH_SIZE);
    if (words.size == 0)
        return false;
    AUTO_FREE char *text = text_format("has a loss that is not a finite number (%.*s)", (int)words.size,
                                       (const char *)words.data);
    warn(supervisor, WARNING_BAD_LOSS, text);
    return true;
}

void health_check_output(Supervisor *supervisor)
{
    if (supervisor->watch.began_at > 0 && !supervisor->health.has_warned[WARNING_BAD_LOSS])
        (void)logs_test_new_tails(&supervisor->logs, LOSS_SEARCH_SIZE, warn_of_bad_loss, supervisor);
}

static void check_gpus(Supervisor *supervisor, Bytes uses)
{
    Health *health = &supervisor->health;
    int64_t span = delay_of_milliseconds(message_number(supervisor->plan, PLAN_WARNING_SPAN));
    size_t idle = 0;
    for (size_t index = 0; index < uses.size && index < DEVICE_ID_LIMIT; index++) {
        Lull *lull = &health->gpu_lulls[index];
        if (uses.data[index] > 0 || lull->samples == 0)
            *lull = (Lull){.since = monotonic_time()};
        lull->samples += uses.data[index] == 0;
        idle += lull->samples >= FEWEST_IDLE_SAMPLES && monotonic_time() - lull->since >= span;
    }
    if (idle == 0 || span == 0 || health->has_warned[WARNING_IDLE_GPUS])
        return;
    AUTO_FREE char *which =
        uses.size == 1 ? text_format("its GPU") : text_format("%zu of its %zu GPUs", idle, uses.size);
    AUTO_FREE char *text =
        text_format("has left %s idle for %s", which, message_text(supervisor->plan, PLAN_WARNING_SPAN_TEXT));
    warn(supervisor, WARNING_IDLE_GPUS, text);
}

void health_take_sample(Supervisor *supervisor, Bytes report)
{
    if (supervisor->phase != PHASE_RUNNING)
        return;
    Bytes uses = message_bytes(report, REPORT_GPU_USE);
    Pace pace = {
        .samples = 1,
        .processes = message_number(report, REPORT_PROCESSES),
        .working = message_number(report, REPORT_WORKING),
        .gpu_samples = (int64_t)uses.size,
    };
    for (size_t index = 0; index < uses.size; index++)
        pace.gpu_use += uses.data[index];
    pace_add(&supervisor->health.pace, pace);
    check_gpus(supervisor, uses);
    health_check_output(supervisor);
}

static void send_pulse(void *context)
{
    Supervisor *supervisor = context;
    Health *health = &supervisor->health;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    logs_drain(&supervisor->logs);
    AUTO_BUFFER pulse = {0};
    message_add_number(&pulse, PULSE_OUTPUT, supervisor->logs.heard_bytes - health->told_bytes);
    message_add_number(&pulse, PULSE_SILENCE, monotonic_time() - supervisor->logs.heard_at);
    message_add_number(&pulse, PULSE_SAMPLES, health->pace.samples);
    message_add_number(&pulse, PULSE_PROCESSES, health->pace.processes);
    message_add_number(&pulse, PULSE_WORKING, health->pace.working);
    message_add_number(&pulse, PULSE_GPU_SAMPLES, health->pace.gpu_samples);
    message_add_number(&pulse, PULSE_GPU_USE, health->pace.gpu_use);
    health->told_bytes = supervisor->logs.heard_bytes;
    health->pace = (Pace){0};
    timer_start(&supervisor->loop, &health->pulse, watch_interval(supervisor->plan, LONGEST_PULSE_INTERVAL));
    membership_tell_vigil(supervisor, CALL_PULSE, buffer_bytes(&pulse));
}

void health_write_stacks(const Supervisor *supervisor, Buffer *capture)
{
    AUTO_PROCESS_LIST processes = {0};
    sessions_find_job_processes(supervisor, &processes);
    AUTO_COMMAND job = command_of_session(supervisor->plan, buffer_bytes(&supervisor->snapshot), (Bytes){0},
                                          &supervisor->facts);
    capture_stacks(&processes, &supervisor->watch.started, &job, capture);
}

static void capture(void *supervisor)
{
    AUTO_BUFFER text = {0};
    health_write_stacks(supervisor, &text);
    helper_report(buffer_bytes(&text));
}

/* The pulse goes first, since output that came meanwhile shows that there is no hang. */
static void on_captured(void *context, Bytes text)
{
    Supervisor *supervisor = context;
    Health *health = &supervisor->health;
    health->is_capturing = false;
    buffer_clear(&health->capture);
    buffer_append(&health->capture, text.data, text.size);
    AUTO_STACKS stacks = {0};
    stacks_add(&stacks, 0, 0, text);
    AUTO_BUFFER briefs = {0};
    for (size_t index = 0; index < stacks.count; index++)
        buffer_append(&briefs, stacks.processes[index].brief.data, stacks.processes[index].brief.size);
    send_pulse(supervisor);
    membership_tell_vigil(supervisor, CALL_STACKS, buffer_bytes(&briefs));
}

static void begin_capture(void *context)
{
    Supervisor *supervisor = context;
    Health *health = &supervisor->health;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    send_pulse(supervisor);
    if (health->is_capturing && helper_is_at_work(&health->capturer))
        return;
    health->is_capturing = true;
    helper_start(&health->capturer, &supervisor->loop, capture, supervisor, -1);
}

/* The watcher goes first, since an event file that it has yet to find or read shows that there is no hang. */
void health_capture(Supervisor *supervisor)
{
    const Helper *watcher = &supervisor->watch.watcher;
    if (supervisor->phase != PHASE_RUNNING)
        return;
    send_pulse(supervisor);
    helper_nudge(watcher);
    timer_start(&supervisor->loop, &supervisor->health.look, helper_is_at_work(watcher) ? LOOK_PATIENCE : 0);
}

void health_take_answer(Supervisor *supervisor)
{
    if (supervisor->health.look.running)
        timer_start(&supervisor->loop, &supervisor->health.look, 0);
}

static void keep_capture(Supervisor *supervisor, int64_t odd_pid)
{
    AUTO_STACKS stacks = {0};
    stacks_add(&stacks, 0, 0, buffer_bytes(&supervisor->health.capture));
    AUTO_COMPARISON comparison = stacks_compare(&stacks, false);
    const StackProcess *first = comparison.typical;
    for (size_t index = 0; index < stacks.count; index++)
        if (stacks.processes[index].pid == odd_pid)
            first = &stacks.processes[index];
    if (!first)
        return;
    logs_add_own(&supervisor->logs, LOG_STACKS, first->text);
    for (size_t index = 0; index < stacks.count; index++)
        if (&stacks.processes[index] != first)
            logs_add_own(&supervisor->logs, LOG_STACKS, stacks.processes[index].text);
}

void health_end_hung(Supervisor *supervisor, const Hang *hang)
{
    keep_capture(supervisor, hang->verdict.rank == supervisor->facts.rank ? hang->odd_pid : 0);
    if (supervisor->phase >= PHASE_LINGERING)
        return;
    (void)fail(&supervisor->explanation, 0, "%s", hang->text);
    ending_stop(supervisor, END_HUNG, hang->text);
}

void health_begin(Supervisor *supervisor)
{
    Health *health = &supervisor->health;
    health->told_bytes = supervisor->logs.heard_bytes;
    health->capturer = (Helper){.heard = on_captured, .context = supervisor};
    health->pulse = (Timer){.handler = send_pulse, .context = supervisor};
    health->look = (Timer){.handler = begin_capture, .context = supervisor};
    membership_begin_vigil(supervisor);
    if (message_has(supervisor->plan, PLAN_GANG) || message_has(supervisor->plan, PLAN_HANG_TIMEOUT))
        timer_start(&supervisor->loop, &health->pulse,
                    watch_interval(supervisor->plan, LONGEST_PULSE_INTERVAL));
}

void health_clear(Health *health)
{
    helper_clear(&health->capturer);
    buffer_clear(&health->capture);
}
