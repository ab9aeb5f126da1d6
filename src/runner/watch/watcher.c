#include "runner/watch/watcher.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "runner/task/helpers.h"
#include "wire/message.h"
#include "wire/plan.h"

enum {
    /* Samples take at most one part in this many of a core, and searches one in that many. */
    SAMPLE_DIVISOR = 400,
    SEARCH_DIVISOR = 1000,
    /* On a host with more than so many tasks for each core, each gets less, but at most so many times. */
    TASKS_OF_CORE = 4,
    CROWDING_LIMIT = 16,
    /* Waiting for a file server counts for less than CPU time, but it is a load on that too. */
    WAIT_DISCOUNT = 20,

    SEARCH_AGE_DIVISOR = 10,
    LONGEST_SEARCH_INTERVAL = 30 * SECOND,
    FEWEST_SEARCH_STEPS = 2000,
    MOST_SEARCH_STEPS = 100 * 1000,
    /* So the file grows with the logarithm of the task's age: to 20,000 lines in a year. */
    USAGE_AGE_DIVISOR = 2000,
    SHORTEST_USAGE_INTERVAL = 1900 * MILLISECOND,
};

static int64_t larger(int64_t first, int64_t second)
{
    return first > second ? first : second;
}

static int64_t smaller(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

static int64_t age(const Watcher *watcher)
{
    return monotonic_time() - watcher->began_at;
}

/* It computes, reads from a disk, or sleeps of its own accord. */
static int64_t is_working(pid_t pid)
{
    ProcessStatus status;
    if (!process_read_status(pid, &status))
        return false;
    if (status.state != 'S')
        return status.state == 'R' || status.state == 'D';
    AUTO_BUFFER place = process_read_file(pid, "wchan");
    return strstr(buffer_text(&place), "nanosleep") != NULL;
}

/* Returns what is to be added to the CPU time that it took. */
static int64_t sample(Watcher *watcher, const ProcessList *processes, bool is_last)
{
    AUTO_BUFFER report = {0};
    message_add_number(&report, REPORT_PROCESSES, (int64_t)processes->count);
    if (message_has(watcher->events.plan, PLAN_GANG))
        message_add_number(&report, REPORT_WORKING, process_list_add_up(processes, is_working));
    Usage usage = meter_read(&watcher->meter, processes);
    message_add_bytes(&report, REPORT_GPU_USE, (Bytes){usage.gpus.use, (size_t)usage.gpus.count});
    if (*usage.gpus.versions.driver) {
        message_add_text(&report, REPORT_GPU_DRIVER, usage.gpus.versions.driver);
        message_add_text(&report, REPORT_CUDA, usage.gpus.versions.cuda);
    }
    if (is_last || monotonic_time() >= watcher->next_usage) {
        size_t field = message_begin(&report, REPORT_USAGE);
        usage_print(&usage, &report);
        message_end(&report, field);
        watcher->next_usage =
            monotonic_time() + larger(SHORTEST_USAGE_INTERVAL, age(watcher) / USAGE_AGE_DIVISOR);
    }
    helper_report(buffer_bytes(&report));
    return usage.gpus.cost - usage.paid_cost;
}

static int64_t crowding(const Watcher *watcher)
{
    int64_t neighbours = watcher->is_hurried ? 0 : message_number(watcher->events.plan, PLAN_NEIGHBOURS);
    int64_t cores = larger(sysconf(_SC_NPROCESSORS_ONLN), 1);
    return larger(smaller(neighbours / (cores * TASKS_OF_CORE), CROWDING_LIMIT), 1);
}

/* Returns the CPU time that it took. */
static int64_t search(Watcher *watcher)
{
    int64_t began = monotonic_time();
    int64_t spent_before = own_cpu_time();
    event_files_search(&watcher->events,
                       smaller(FEWEST_SEARCH_STEPS + age(watcher) / MILLISECOND, MOST_SEARCH_STEPS));
    int64_t spent = own_cpu_time() - spent_before;
    int64_t cost = larger(spent, (monotonic_time() - began) / WAIT_DISCOUNT);
    int64_t by_age =
        watcher->is_hurried ? 0 : smaller(age(watcher) / SEARCH_AGE_DIVISOR, LONGEST_SEARCH_INTERVAL);
    watcher->next_search = monotonic_time() + larger(cost * SEARCH_DIVISOR * crowding(watcher), by_age);
    return spent;
}

static void report_events(Watcher *watcher)
{
    for (bool is_done = false; !is_done;) {
        AUTO_BUFFER frames = {0};
        is_done = event_files_read(&watcher->events, &frames);
        AUTO_BUFFER report = {0};
        message_add_bytes(&report, REPORT_EVENTS, buffer_bytes(&frames));
        if (frames.size > 0)
            helper_report(buffer_bytes(&report));
    }
}

/* Returns the time until the next. */
static int64_t look(Watcher *watcher, bool is_last)
{
    int64_t spent_before = own_cpu_time();
    AUTO_PROCESS_LIST processes = {0};
    find_task_processes(watcher->meter.runner, &processes);
    int64_t cost = sample(watcher, &processes, is_last);
    event_files_see(&watcher->events, &processes);
    if (is_last || monotonic_time() >= watcher->next_search) {
        cost -= search(watcher);
        event_files_see(&watcher->events, &processes);
    }
    cost += own_cpu_time() - spent_before;
    report_events(watcher);
    return larger(watcher->interval, cost * SAMPLE_DIVISOR * crowding(watcher));
}

static void answer_nudge(void)
{
    AUTO_BUFFER report = {0};
    message_add_number(&report, REPORT_ANSWER, true);
    helper_report(buffer_bytes(&report));
}

void watcher_work(void *context)
{
    Watcher *watcher = context;
    for (bool is_nudged = false;;) {
        int pause = (int)smaller(look(watcher, false) / MILLISECOND, INT32_MAX);
        if (is_nudged)
            answer_nudge();
        is_nudged = poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, pause) == 1;
        if (!is_nudged)
            continue;
        if (read(STDIN_FILENO, &(char){0}, 1) != 1)
            break;
        watcher->next_search = 0;
    }
    (void)look(watcher, true);
}
