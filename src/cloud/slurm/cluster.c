#include "cloud/slurm/cluster.h"

#include <inttypes.h>

#include "base/text.h"
#include "cloud/slurm/partitions.h"
#include "cloud/slurm/squeue.h"

enum {
    COMMANDS_AT_ONCE = 4,
    /* Slurm's commands give up on a silent controller by themselves, after a minute or so. */
    COMMAND_TIME_LIMIT = 3 * 60 * 1000,
    COMPLAINT_LIMIT = 600,
};

/* sbatch hands these on to the job: a login's basics, what finds the cluster, and the `module` command. */
static const char *const kept_variables[] = {
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LD_LIBRARY_PATH",
    "KRB5CCNAME",
    "SLURM_CONF",
    "SLURM_CONF_SERVER",
    "SLURM_JWT",
    "MODULE*",
    "LMOD_*",
    "BASH_FUNC_*module*",
    "BASH_FUNC_ml*",
    "STOKER_NVML",
    NULL,
};

typedef struct Turn {
    Cluster *cluster;
    GList link;
    LifetimeHook *hook; /* on the caller's lifetime; NULL once that has ended */
    Lifetime *run;      /* NULL while it waits */
    char **arguments;
    char *input;
    int64_t job;
    bool is_query;
    CommandCallback done;
    void *data;
} Turn;

static void turn_free(Turn *turn)
{
    g_queue_unlink(turn->run ? &turn->cluster->running : &turn->cluster->waiting, &turn->link);
    g_clear_pointer(&turn->hook, lifetime_forget);
    g_clear_pointer(&turn->run, lifetime_end);
    g_strfreev(turn->arguments);
    g_free(turn->input);
    g_free(turn);
}

static void cluster_free(void *data)
{
    Cluster *cluster = data;
    while (cluster->running.head)
        turn_free(cluster->running.head->data);
    squeue_free(cluster->squeue);
    partitions_free(cluster->partitions);
    g_free(cluster);
}

Cluster *cluster_of(Cloud *cloud)
{
    if (!cloud->state) {
        Cluster *cluster = g_new(Cluster, 1);
        *cluster = (Cluster){.cloud = cloud, .squeue = squeue_new(cloud), .partitions = partitions_new()};
        cloud->state = cluster;
        lifetime_on_end(cloud->lifetime, cluster_free, cluster);
    }
    return cloud->state;
}

static void lose_caller(void *data)
{
    Turn *turn = data;
    turn->hook = NULL;
    if (!turn->run)
        turn_free(turn);
}

static void run_next(Cluster *cluster);

static void take_result(void *data, const CommandResult *result, const GError *error)
{
    Turn turn = *(Turn *)data;
    turn_free(data);
    if (turn.hook)
        turn.done(turn.data, result, error);
    run_next(turn.cluster);
}

static bool may_run(const Turn *turn)
{
    for (const GList *other = turn->cluster->running.head; turn->job && other; other = other->next) {
        if (((const Turn *)other->data)->job == turn->job)
            return false;
    }
    return true;
}

static void run(Turn *turn)
{
    Cluster *cluster = turn->cluster;
    g_queue_unlink(&cluster->waiting, &turn->link);
    g_queue_push_tail_link(&cluster->running, &turn->link);
    turn->run = lifetime_new();
    SiteCommand command = {
        .arguments = (const char *const *)turn->arguments,
        .input = turn->input,
        .unset = (const char *[]){"*", NULL},
        .keep = kept_variables,
        .variables = (const char *[]){turn->is_query ? "SLURM_TIME_FORMAT=%s" : NULL, NULL},
        .time_limit = COMMAND_TIME_LIMIT,
    };
    site_run(cluster->cloud->sites->pdata[0], turn->run, &command, take_result, turn);
}

static void run_next(Cluster *cluster)
{
    for (GList *item = cluster->waiting.head; item && cluster->running.length < COMMANDS_AT_ONCE;) {
        Turn *turn = item->data;
        item = item->next;
        if (may_run(turn))
            run(turn);
    }
}

void cluster_run(Cloud *cloud, Lifetime *lifetime, const SlurmCommand *command, CommandCallback done,
                 void *data)
{
    Cluster *cluster = cluster_of(cloud);
    Turn *turn = g_new(Turn, 1);
    *turn = (Turn){
        .cluster = cluster,
        .link.data = turn,
        .hook = lifetime_on_end(lifetime, lose_caller, turn),
        .arguments = g_strdupv((char **)command->arguments),
        .input = g_strdup(command->input),
        .job = command->job,
        .is_query = command->is_query,
        .done = done,
        .data = data,
    };
    (command->is_query ? g_queue_push_head_link : g_queue_push_tail_link)(&cluster->waiting, &turn->link);
    run_next(cluster);
}

void cluster_describe_command(const char *const *arguments, Buffer *request)
{
    SiteCommand command = {
        .arguments = arguments, .unset = (const char *const[]){"*", NULL}, .keep = kept_variables};
    site_command_describe(&command, request);
}

char *command_complaint(const CommandResult *result, const GError *error)
{
    if (error)
        return g_strdup(error->message);
    if (result->status == 0)
        return NULL;
    g_autoptr(GString) words = g_string_new(result->errors);
    g_string_replace(words, "\n", "; ", 0);
    if (words->len == 0)
        g_string_printf(words, "its command exited with %d and gave no reason", result->status);
    if (result->status == STATUS_NOT_FOUND)
        g_string_append(words, "; put Slurm's commands on the PATH there, or set the cloud's `loginNode`");
    return text_shorten(words->str, COMPLAINT_LIMIT);
}

char *slurm_job_name(const Job *job)
{
    return g_strdup_printf("stoker-%" PRId64 "-%s", job->id, job->tasks[0].token);
}
