#include "runner/task/sampler.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runner/task/helpers.h"

enum {
    SAMPLE_INTERVAL = 100 * MILLISECOND,
    /* On a node with very many processes the interval grows, so that sampling takes this part of a core. */
    OVERHEAD_DIVISOR = 20,
};

/* False if they have no process. The task's own are judged at the next sample. */
static bool kill_in_sessions(const ProcessList *sessions)
{
    AUTO_PROCESS_LIST processes = {0};
    for (size_t index = 0; sessions && index < sessions->count; index++)
        process_find_descendants(sessions->pids[index], &processes);
    process_list_signal(&processes, SIGKILL);
    return processes.count > 0;
}

static void enforce_memory(Sampler *sampler, const ProcessList *processes)
{
    int64_t used = process_list_add_up(processes, process_resident_memory);
    if (used > sampler->memory_limit)
        used = process_list_add_up(processes, process_proportional_memory);
    if (used > sampler->peak_memory)
        sampler->peak_memory = used;
    if (used <= sampler->memory_limit || kill_in_sessions(sampler->sessions))
        return;
    process_list_signal(processes, SIGKILL);
    /* A large process may still be dying at the next sample. */
    if (sampler->memory_kills == 0)
        sampler->memory_kills = (int64_t)processes->count;
}

/* Returns the time until the next sample is wanted. */
static int64_t enforce_cpu(Sampler *sampler, const ProcessList *processes, int64_t elapsed)
{
    /* The total dips while a child is being reaped, so only its growth counts. */
    int64_t cpu_time = reaped_cpu_time() + process_list_add_up(processes, process_cpu_time);
    if (cpu_time > sampler->cpu_time) {
        sampler->cpu_credit -= cpu_time - sampler->cpu_time;
        sampler->cpu_time = cpu_time;
    }
    int64_t most_credit = SAMPLE_INTERVAL * sampler->millicores / 1000;
    sampler->cpu_credit += elapsed * sampler->millicores / 1000;
    if (sampler->cpu_credit > most_credit)
        sampler->cpu_credit = most_credit;

    bool in_debt = sampler->cpu_credit < 0;
    if (in_debt || sampler->paused)
        process_list_signal(processes, in_debt ? SIGSTOP : SIGCONT);
    sampler->paused = in_debt;
    int64_t repayment = -sampler->cpu_credit * 1000 / sampler->millicores;
    return in_debt && repayment < SAMPLE_INTERVAL ? repayment + MILLISECOND : SAMPLE_INTERVAL;
}

static void on_sample(void *context)
{
    Sampler *sampler = context;
    int64_t now = monotonic_time();
    AUTO_PROCESS_LIST processes = {0};
    find_task_processes(getpid(), &processes);
    int64_t delay = SAMPLE_INTERVAL;
    if (sampler->memory_limit > 0)
        enforce_memory(sampler, &processes);
    if (sampler->millicores > 0)
        delay = enforce_cpu(sampler, &processes, now - sampler->sampled_at);
    sampler->sampled_at = now;
    int64_t least_delay = OVERHEAD_DIVISOR * (monotonic_time() - now);
    if (least_delay > SECOND)
        least_delay = SECOND;
    timer_start(sampler->loop, &sampler->timer, delay > least_delay ? delay : least_delay);
}

void sampler_start(Sampler *sampler, Loop *loop)
{
    if (sampler->memory_limit <= 0 && sampler->millicores <= 0)
        return;
    AUTO_PROCESS_LIST processes = {0};
    find_task_processes(getpid(), &processes);
    sampler->cpu_time = reaped_cpu_time() + process_list_add_up(&processes, process_cpu_time);
    sampler->sampled_at = monotonic_time();
    sampler->loop = loop;
    sampler->timer = (Timer){.handler = on_sample, .context = sampler};
    timer_start(loop, &sampler->timer, SAMPLE_INTERVAL);
}

int64_t reaped_cpu_time(void)
{
    struct rusage usage = {0};
    (void)getrusage(RUSAGE_CHILDREN, &usage);
    int64_t seconds = usage.ru_utime.tv_sec + usage.ru_stime.tv_sec;
    return seconds * SECOND + usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
}
