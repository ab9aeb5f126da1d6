#include "cloud/slurm/time_limit.h"

#include "spec/slurm_options.h"

enum {
    MINUTE = 60 * 1000,
    PARTITIONS_LIFE = 5 * 60 * G_USEC_PER_SEC,
};

typedef struct Choice {
    Cluster *cluster;
    const Job *job;
    char *partition;
    TimeLimitCallback done;
    void *data;
} Choice;

int64_t time_limit_of_partition(Cloud *cloud, const char *partition)
{
    /* Lines of "NAME|LIMIT", where the default's name ends with a star. */
    const char *partitions = cluster_of(cloud)->partitions;
    g_auto(GStrv) lines = g_strsplit(partitions ? partitions : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *bar = strchr(*line, '|');
        g_autofree char *name = g_strndup(*line, strcspn(*line, "*|"));
        int64_t milliseconds = 0;
        if (bar && (partition ? g_str_equal(name, partition) : (*line)[strlen(name)] == '*'))
            return slurm_time_parse(bar + 1, &milliseconds) ? milliseconds : 0;
    }
    return 0;
}

int64_t time_limit_for(Cloud *cloud, const Job *job, const char *partition)
{
    int64_t time = job->timeout ? job->timeout + job->grace : 0;
    int64_t longest = time_limit_of_partition(cloud, partition);
    if (job->timeout <= longest)
        time = MIN(time, longest);
    return (time + MINUTE - 1) / MINUTE;
}

static void choose(const Choice *choice)
{
    choice->done(choice->data, time_limit_for(choice->cluster->cloud, choice->job, choice->partition));
}

static void take_partitions(void *data, const CommandResult *result, const GError *error)
{
    const Choice *choice = data;
    if (!error && result->status == 0) {
        g_free(choice->cluster->partitions);
        choice->cluster->partitions = g_strdup(result->output);
        choice->cluster->partitions_read_at = g_get_monotonic_time();
    }
    choose(choice);
}

void time_limit_choose(const Placement *placement, const char *partition, Lifetime *lifetime,
                       TimeLimitCallback done, void *data)
{
    Cluster *cluster = cluster_of(placement->site->cloud);
    Choice *choice = lifetime_alloc(lifetime, sizeof(Choice));
    *choice = (Choice){cluster, placement->job, g_strdup(partition), done, data};
    lifetime_on_end(lifetime, g_free, choice->partition);
    bool is_fresh =
        cluster->partitions && g_get_monotonic_time() - cluster->partitions_read_at < PARTITIONS_LIFE;
    if (is_fresh || !placement->job->timeout) {
        choose(choice);
        return;
    }
    SlurmCommand command = {(const char *[]){"sinfo", "--all", "--noheader", "--format=%P|%l", NULL},
                            .is_query = true};
    cluster_run(cluster->cloud, lifetime, &command, take_partitions, choice);
}
