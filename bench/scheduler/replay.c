/* Runs a trace through the queue, and checks what that does against accounts of its own. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "scheduler.h"

/* Unless it is told, the replay takes so many nodes that the trace asks for this part of their time. */
#define OFFERED_LOAD 0.8

typedef struct Policy {
    const char *title;
    bool is_strict; /* the queue is shown only the oldest job that waits */
    bool has_limits;
} Policy;

static const Policy policies[] = {
    {"Strict FIFO", .is_strict = true},
    {"Stoker, no time limits", .has_limits = false},
    {"Stoker, with time limits", .has_limits = true},
};

typedef struct Run {
    int64_t started; /* 0 until it has */
    int64_t end;
    int64_t latest_end; /* by what the queue was told */
    Seat *seats;
    size_t seat_count;
} Run;

typedef struct Replay {
    Policy policy;
    const TraceJob *jobs; /* ids are indexes, from 1 */
    int64_t count;
    int64_t nodes;
    Queue *queue;
    Run *runs;
    GPtrArray *running; /* of Run */
    DeviceSet *busy;    /* by node */
    int64_t now;
    int64_t arrived;
    int64_t shown;    /* to the queue */
    int64_t oldest;   /* the index of the first job that has not started */
    int64_t deadline; /* for that one's start, or 0 */
    int64_t overcommitted;
    int64_t starved;
} Replay;

static int64_t arrival_of(const Replay *replay, int64_t index)
{
    return replay->jobs[index].submitted - replay->jobs[0].submitted + 1;
}

/* Traces have no time limits, so a user is taken to ask for twice the time, in whole hours. */
static int64_t limit_of(const Replay *replay, int64_t index)
{
    return replay->policy.has_limits ? (2 * replay->jobs[index].duration + HOUR - 1) / HOUR * HOUR : 0;
}

static void show_next(Replay *replay)
{
    int64_t index = replay->shown++;
    int64_t gpus = replay->jobs[index].gpus;
    Demand demands[2];
    Need need = {.demands = demands};
    if (gpus >= GPUS_PER_NODE)
        demands[need.demand_count++] =
            (Demand){gpus / GPUS_PER_NODE, .amount.milligpus = (int64_t)GPUS_PER_NODE * WHOLE_DEVICE};
    if (gpus % GPUS_PER_NODE)
        demands[need.demand_count++] = (Demand){1, .amount.milligpus = gpus % GPUS_PER_NODE * WHOLE_DEVICE};
    queue_put(replay->queue, &(Terms){.id = index + 1, .duration = limit_of(replay, index)}, need, NULL);
}

static DeviceSet *busy_at(const Replay *replay, const Seat *seat)
{
    return &replay->busy[g_ascii_strtoll(seat->pool, NULL, 10)];
}

static void start(void *data, int64_t id, const Seat *seats, size_t count)
{
    Replay *replay = data;
    Run *run = &replay->runs[id - 1];
    int64_t duration = replay->jobs[id - 1].duration;
    *run = (Run){replay->now, replay->now + duration, replay->now + MAX(duration, limit_of(replay, id - 1)),
                 g_memdup2(seats, count * sizeof(Seat)), count};
    g_ptr_array_add(replay->running, run);
    int64_t gpus = 0;
    for (const Seat *seat = seats; seat < seats + count; seat++) {
        gpus += device_set_size(seat->devices & ~*busy_at(replay, seat) & (device_set_of(GPUS_PER_NODE) - 1));
        *busy_at(replay, seat) |= seat->devices;
    }
    replay->overcommitted += gpus != replay->jobs[id - 1].gpus;
}

static void end_due_runs(Replay *replay)
{
    for (guint index = replay->running->len; index-- > 0;) {
        Run *run = replay->running->pdata[index];
        if (run->end > replay->now)
            continue;
        for (const Seat *seat = run->seats; seat < run->seats + run->seat_count; seat++)
            *busy_at(replay, seat) &= ~seat->devices;
        g_clear_pointer(&run->seats, g_free);
        queue_remove(replay->queue, run - replay->runs + 1);
        g_ptr_array_remove_index_fast(replay->running, index);
    }
}

/* Once a job is the oldest that waits, it must start by the time that all which run then must have ended. */
static void watch_oldest(Replay *replay)
{
    for (; replay->oldest < replay->arrived && replay->runs[replay->oldest].started; replay->oldest++) {
        replay->starved += replay->deadline && replay->runs[replay->oldest].started > replay->deadline;
        replay->deadline = 0;
    }
    if (replay->oldest == replay->arrived || replay->deadline)
        return;
    for (guint index = 0; index < replay->running->len; index++)
        replay->deadline = MAX(replay->deadline, ((const Run *)replay->running->pdata[index])->latest_end);
}

static bool may_show_next(const Replay *replay)
{
    return replay->shown < replay->arrived && !(replay->policy.is_strict && queue_has_waiting(replay->queue));
}

static int64_t find_next_event(const Replay *replay)
{
    int64_t next = replay->arrived < replay->count ? arrival_of(replay, replay->arrived) : NEVER;
    for (guint index = 0; index < replay->running->len; index++)
        next = MIN(next, ((const Run *)replay->running->pdata[index])->end);
    return next;
}

static void run_all(Replay *replay)
{
    while ((replay->now = find_next_event(replay)) != NEVER) {
        end_due_runs(replay);
        while (replay->arrived < replay->count && arrival_of(replay, replay->arrived) <= replay->now)
            replay->arrived++;
        do {
            while (may_show_next(replay))
                show_next(replay);
            queue_schedule(replay->queue, replay->now, &(QueueListener){.start = start, .data = replay});
        } while (may_show_next(replay));
        watch_oldest(replay);
    }
    replay->starved += replay->count - replay->oldest;
}

/* Reporting */

static int compare_hours(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

static void print_row(const Replay *replay)
{
    int64_t count = replay->count;
    g_autofree double *waits = g_new0(double, count);
    int64_t last_arrival = arrival_of(replay, count - 1);
    double total = 0;
    double longest_of_gangs = 0;
    double used = 0;
    for (int64_t index = 0; index < count; index++) {
        const Run *run = &replay->runs[index];
        waits[index] = (double)(run->started - arrival_of(replay, index)) / HOUR;
        total += waits[index];
        if (replay->jobs[index].gpus > GPUS_PER_NODE)
            longest_of_gangs = MAX(longest_of_gangs, waits[index]);
        used += (double)replay->jobs[index].gpus * (double)MAX(MIN(run->end, last_arrival) - run->started, 0);
    }
    qsort(waits, count, sizeof *waits, compare_hours);
    printf("| %-24s | %9.1f | %7.1f | %7.1f | %7.1f | %16.1f | %9.1f %% | %13" PRId64 " | %7" PRId64 " |\n",
           replay->policy.title, total / (double)count, waits[count / 2], waits[count * 95 / 100],
           waits[count - 1], longest_of_gangs,
           100 * used / (double)last_arrival / (double)(replay->nodes * GPUS_PER_NODE), replay->overcommitted,
           replay->starved);
}

static bool replay_with(Policy policy, const GArray *trace, int64_t nodes)
{
    g_autoptr(Queue) queue = queue_new();
    g_autofree Run *runs = g_new0(Run, trace->len);
    g_autoptr(GPtrArray) running = g_ptr_array_new();
    g_autofree DeviceSet *busy = g_new0(DeviceSet, nodes);
    for (int64_t node = 0; node < nodes; node++)
        add_node(queue, node, "GPU");
    Replay replay = {
        policy, (const TraceJob *)(void *)trace->data, trace->len, nodes, queue, runs, running, .busy = busy};
    run_all(&replay);
    print_row(&replay);
    return replay.overcommitted == 0 && replay.starved == 0;
}

bool replay_report(const GArray *trace, int64_t nodes, GError **error)
{
    const TraceJob *jobs = (const TraceJob *)(void *)trace->data;
    int64_t span = MAX(jobs[trace->len - 1].submitted - jobs[0].submitted, HOUR);
    double asked = 0;
    int64_t least_nodes = 1;
    for (const TraceJob *job = jobs; job < jobs + trace->len; job++) {
        asked += (double)job->gpus * (double)job->duration / (double)span / GPUS_PER_NODE;
        least_nodes = MAX(least_nodes, (job->gpus + GPUS_PER_NODE - 1) / GPUS_PER_NODE);
    }
    if (nodes == 0)
        nodes = MAX(least_nodes, (int64_t)ceil(MIN(asked / OFFERED_LOAD, NODE_LIMIT)));
    if (nodes < least_nodes)
        return error_set(error, ERROR_INVALID, "the largest job needs %" PRId64 " nodes", least_nodes);
    printf("%u jobs in %.0f days, on %" PRId64
           " nodes of %d GPUs; they ask for %.0f %% of that. Waits are in hours.\n\n",
           trace->len, (double)span / HOUR / 24, nodes, GPUS_PER_NODE, 100 * asked / (double)nodes);
    printf(
        "| Policy                   | Mean wait |  Median |    95 %% | Longest | Longest of gangs | Utilisation | Overcommitted | Starved |\n"
        "| ------------------------ | --------- | ------- | ------- | ------- | ---------------- | ----------- | ------------- | ------- |\n");
    bool is_sound = true;
    for (size_t index = 0; index < G_N_ELEMENTS(policies); index++)
        is_sound &= replay_with(policies[index], trace, nodes);
    return is_sound || error_set(error, ERROR_FAILED, "a job was overcommitted or starved");
}
