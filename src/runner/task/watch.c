/* Has a running task's usage and event files collected. A task that ends within a second gets no watcher. */
#include <string.h>
#include <sys/socket.h>

#include "runner/system/files.h"
#include "runner/task/devices.h"
#include "runner/task/snapshot.h"
#include "runner/task/supervisor.h"
#include "runner/watch/watcher.h"
#include "wire/message.h"

enum {
    FIRST_LOOK_DELAY = SECOND,
    USUAL_INTERVAL = 2 * SECOND,
    LOOKS_IN_SPAN = 16,
    SHORTEST_INTERVAL = 20 * MILLISECOND,
    LAST_LOOK_PATIENCE = 5 * SECOND,
    BRIEF_SEARCH_STEPS = 400,
    SMALLEST_EVENT_FILE = 16, /* bytes: the frame around one event */
};

int64_t watch_interval(Bytes plan, int64_t longest)
{
    int64_t interval = delay_of_milliseconds(message_number(plan, PLAN_WARNING_SPAN)) / LOOKS_IN_SPAN;
    if (interval == 0 || interval > longest)
        return longest;
    return interval > SHORTEST_INTERVAL ? interval : SHORTEST_INTERVAL;
}

static bool is_alone_on_host(const Facts *facts)
{
    for (int64_t rank = 0; rank < facts->roster.size; rank++)
        if (rank != facts->rank &&
            strcmp(message_text(facts->roster.members[rank], MEMBER_HOST), host_name()) == 0)
            return false;
    return true;
}

static EventFiles describe_event_files(const Supervisor *supervisor)
{
    Bytes snapshot = buffer_bytes(&supervisor->snapshot);
    return (EventFiles){
        .plan = supervisor->plan,
        .workdir = snapshot.size > 0 ? message_text(snapshot, SNAPSHOT_FOLDER)
                                     : message_text(supervisor->plan, PLAN_WORKDIR),
        .since = (wall_time() - (monotonic_time() - supervisor->started_at)) / SECOND,
        .is_alone_on_host = is_alone_on_host(&supervisor->facts),
        .started = &supervisor->watch.started,
    };
}

/* Where Stoker chooses the cards, the server has asked the node itself. */
static void record_versions(Supervisor *supervisor, Bytes report)
{
    if (supervisor->watch.has_versions || message_has(supervisor->plan, PLAN_DEVICE_SHARE))
        return;
    supervisor->watch.has_versions = true;
    const char *driver = message_text(report, REPORT_GPU_DRIVER);
    const char *cuda = message_text(report, REPORT_CUDA);
    AUTO_FREE char *text = text_format("its node has NVIDIA's driver %s, for CUDA %s", driver, cuda);
    AUTO_BUFFER notice = record_new(RECORD_NOTICE, text);
    message_add_text(&notice, NOTICE_GPU_DRIVER, driver);
    message_add_text(&notice, NOTICE_CUDA, cuda);
    records_add(&supervisor->records, &notice);
}

static void on_report(void *context, Bytes report)
{
    Supervisor *supervisor = context;
    logs_add_output(&supervisor->logs, LOG_EVENTS, message_bytes(report, REPORT_EVENTS));
    logs_add_own(&supervisor->logs, LOG_USAGE, message_bytes(report, REPORT_USAGE));
    if (message_has(report, REPORT_GPU_DRIVER))
        record_versions(supervisor, report);
    if (message_has(report, REPORT_PROCESSES))
        health_take_sample(supervisor, report);
    if (message_has(report, REPORT_ANSWER))
        health_take_answer(supervisor);
}

/* Returns the descriptor that leads to it, or -1. */
static int start_gpu_probe(Bytes plan)
{
    int ends[2];
    if (message_number(plan, PLAN_DEVICE_KIND) != DEVICE_GPU || devices_held().size == 0 ||
        !nvidia_has_driver() || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    AUTO_CLOSE int theirs = ends[1];
    if (helper_fork(theirs, -1) == 0)
        nvidia_become_meter(devices_mask());
    return ends[0];
}

static void start_watcher(void *context)
{
    Supervisor *supervisor = context;
    Watch *watch = &supervisor->watch;
    AUTO_CLOSE int gpu_probe = start_gpu_probe(supervisor->plan);
    Watcher watcher = {
        .meter = {supervisor->pid, &supervisor->limits, .gpu_probe = gpu_probe < 0 ? -1 : HELPER_GIFT},
        .events = describe_event_files(supervisor),
        .began_at = watch->began_at,
        .interval = watch_interval(supervisor->plan, USUAL_INTERVAL),
        .is_hurried = message_has(supervisor->plan, PLAN_HANG_TIMEOUT),
    };
    watch->has_watcher = true;
    helper_start(&watch->watcher, &supervisor->loop, watcher_work, &watcher, gpu_probe);
}

void watch_begin(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    watch->began_at = monotonic_time();
    for (size_t index = 0; index < supervisor->processes.count; index++)
        process_list_add(&watch->started, supervisor->processes.pids[index]);
    watch->watcher = (Helper){.heard = on_report, .context = supervisor};
    watch->timer = (Timer){.handler = start_watcher, .context = supervisor};
    timer_start(&supervisor->loop, &watch->timer, watch_interval(supervisor->plan, FIRST_LOOK_DELAY));
}

static void give_up_on(void *watcher)
{
    helper_clear(watcher);
}

static void await_last_report(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    watch->timer = (Timer){.handler = give_up_on, .context = &watch->watcher};
    timer_start(&supervisor->loop, &watch->timer, LAST_LOOK_PATIENCE);
    helper_dismiss(&watch->watcher);
    while (helper_is_at_work(&watch->watcher))
        loop_step(&supervisor->loop);
    timer_stop(&supervisor->loop, &watch->timer);
    helper_clear(&watch->watcher);
}

/* Asking the kernel costs a tenth of a search. */
static bool wrote_only_its_log(Supervisor *supervisor)
{
    logs_drain(&supervisor->logs);
    int64_t elsewhere = process_reaped_writes() - supervisor->logs.heard_bytes;
    return elsewhere >= 0 && elsewhere < SMALLEST_EVENT_FILE;
}

static void look_briefly(Supervisor *supervisor)
{
    EventFiles files = describe_event_files(supervisor);
    event_files_search(&files, BRIEF_SEARCH_STEPS);
    for (bool is_done = false; !is_done;) {
        AUTO_BUFFER frames = {0};
        is_done = event_files_read(&files, &frames);
        logs_add_output(&supervisor->logs, LOG_EVENTS, buffer_bytes(&frames));
    }
    event_files_clear(&files);
}

void watch_finish(Supervisor *supervisor)
{
    Watch *watch = &supervisor->watch;
    timer_stop(&supervisor->loop, &watch->timer);
    if (watch->has_watcher)
        await_last_report(supervisor);
    else if (watch->began_at > 0 && !wrote_only_its_log(supervisor))
        look_briefly(supervisor);
    process_list_clear(&watch->started);
}
