#include "cloud/slurm/time_limit.h"

#include "cloud/slurm/partitions.h"

enum {
    MINUTE = 60 * 1000,
};

typedef struct Choice {
    Cloud *cloud;
    const Job *job;
    char *partition;
    TimeLimitCallback done;
    void *data;
} Choice;

int64_t time_limit_of_partition(Cloud *cloud, const char *partition)
{
    g_autoptr(GPtrArray) named = partitions_named(cloud, partition);
    return partitions_time_limit(named);
}

int64_t time_limit_for(Cloud *cloud, const Job *job, const char *partition)
{
    int64_t timeout = job_attempt_timeout(job);
    int64_t time = timeout ? timeout + job->grace + job->staging_allowance : 0;
    int64_t longest = time_limit_of_partition(cloud, partition);
    if (timeout <= longest)
        time = MIN(time, longest);
    return (time + MINUTE - 1) / MINUTE;
}

static void choose(void *data)
{
    const Choice *choice = data;
    choice->done(choice->data, time_limit_for(choice->cloud, choice->job, choice->partition));
}

void time_limit_choose(const Placement *placement, const char *partition, Lifetime *lifetime,
                       TimeLimitCallback done, void *data)
{
    Cloud *cloud = placement->site->cloud;
    Choice *choice = lifetime_alloc(lifetime, sizeof(Choice));
    *choice = (Choice){cloud, placement->job, g_strdup(partition), done, data};
    lifetime_on_end(lifetime, g_free, choice->partition);
    if (partitions_are_recent(cloud) || !job_attempt_timeout(placement->job))
        choose(choice);
    else
        partitions_await(cloud, SINFO_LONG_PATIENCE, lifetime, choose, choice);
}
