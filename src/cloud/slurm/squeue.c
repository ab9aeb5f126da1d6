#include "cloud/slurm/squeue.h"

#include "base/text.h"
#include "cloud/slurm/verdict.h"

#define SQUEUE "squeue", "--me", "--all", "--states=all", "--noheader", "--format=%j|%i|%T|%S|%P|%r"

enum {
    DEFAULT_INTERVAL = 5000,
    /* Slurm has no reason to give until its scheduler has seen a new job. */
    SETTLING_TIME = 500,
};

typedef enum Column {
    COLUMN_NAME,
    COLUMN_ID,
    COLUMN_STATE,
    COLUMN_START,
    COLUMN_PARTITION,
    COLUMN_REASON,
    COLUMN_COUNT,
} Column;

struct Squeue {
    Cloud *cloud;
    GHashTable *jobs; /* of SlurmJob, by name */
    char *trouble;
    GQueue waiters;  /* the oldest first */
    int64_t round;   /* how many have begun */
    bool busy;       /* a round is due, or under way */
    int64_t next_at; /* milliseconds, on the monotonic clock */
};

typedef struct Waiter {
    Squeue *squeue;
    GList link;
    LifetimeHook *hook;
    int64_t came_in_round;
    DoneCallback done;
    void *data;
} Waiter;

typedef struct Lookup {
    char *name;
    LookupCallback done;
    void *data;
} Lookup;

static void slurm_job_free(void *data)
{
    SlurmJob *job = data;
    g_free(job->id);
    g_free(job->state);
    g_free(job->reason);
    g_free(job->partition);
    g_free(job);
}

static SlurmJob *slurm_job_new(char *const *columns)
{
    SlurmJob *job = g_new(SlurmJob, 1);
    *job = (SlurmJob){
        .id = text_excerpt(columns[COLUMN_ID]),
        .state = text_excerpt(columns[COLUMN_STATE]),
        .reason = text_shorten(columns[COLUMN_REASON], 200),
        .partition = text_escape(columns[COLUMN_PARTITION]),
    };
    /* The components of a heterogeneous job are listed as ID+0, ID+1 and so on. */
    job->id[strcspn(job->id, "+")] = '\0';
    (void)g_ascii_string_to_signed(columns[COLUMN_START], 10, 0, G_MAXUINT32, &job->expected_start, NULL);
    return job;
}

/* Of twins only one gets the claim. The other completes at once, and says nothing about the task. Of
 * components, one that cannot start holds up the rest. */
static int significance(const SlurmJob *job)
{
    if (state_is_final(job->state))
        return !state_is(job->state, "COMPLETED");
    if (!state_is(job->state, "PENDING"))
        return 5;
    return reason_is_hopeless(job->reason) ? 4 : 2 + reason_is_given(job->reason);
}

static void add_job(GHashTable *jobs, const char *name, SlurmJob *job)
{
    SlurmJob *twin = g_hash_table_lookup(jobs, name);
    bool both_live = twin && !state_is_final(twin->state) && !state_is_final(job->state);
    if (both_live && (twin->has_twin || !g_str_equal(twin->id, job->id)))
        twin->has_twin = job->has_twin = true;
    if (twin && significance(twin) >= significance(job))
        slurm_job_free(job);
    else
        g_hash_table_replace(jobs, g_strdup(name), job);
}

static GHashTable *parse_jobs(const char *output)
{
    GHashTable *jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, slurm_job_free);
    g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) columns = g_strsplit(g_strstrip(*line), "|", COLUMN_COUNT);
        if (g_strv_length(columns) == COLUMN_COUNT)
            add_job(jobs, columns[COLUMN_NAME], slurm_job_new(columns));
    }
    return jobs;
}

static GHashTable *read_answer(const CommandResult *result, const GError *failure, GError **error)
{
    g_autofree char *complaint = command_complaint(result, failure);
    if (!complaint)
        return parse_jobs(result->output);
    bool is_missing = result && result->status == STATUS_NOT_FOUND;
    error_set(error, is_missing ? ERROR_NOT_FOUND : ERROR_UNREACHABLE, "Slurm is unreachable: %s", complaint);
    return NULL;
}

Squeue *squeue_new(Cloud *cloud)
{
    Squeue *squeue = g_new(Squeue, 1);
    *squeue = (Squeue){.cloud = cloud, .jobs = parse_jobs("")};
    return squeue;
}

void squeue_free(Squeue *squeue)
{
    g_hash_table_unref(squeue->jobs);
    g_free(squeue->trouble);
    g_free(squeue);
}

static int64_t now(void)
{
    return g_get_monotonic_time() / 1000;
}

static int64_t interval_of(const Squeue *squeue)
{
    int64_t interval = squeue->cloud->config->poll_interval;
    return interval == SPEC_UNSET ? DEFAULT_INTERVAL : interval;
}

static void drop_waiter(void *data)
{
    Waiter *waiter = data;
    g_queue_unlink(&waiter->squeue->waiters, &waiter->link);
    g_free(waiter);
}

/* A callback may cancel other waiters, and add new ones, which are for the next round. */
static void answer_waiters(Squeue *squeue, const GError *error)
{
    for (Waiter *first;
         (first = g_queue_peek_head(&squeue->waiters)) && first->came_in_round < squeue->round;) {
        Waiter waiter = *first;
        lifetime_forget(waiter.hook);
        drop_waiter(first);
        waiter.done(waiter.data, error);
    }
}

static void plan_round(Squeue *squeue);

static void finish_round(void *data, const CommandResult *result, const GError *failure)
{
    Squeue *squeue = data;
    g_autoptr(GError) error = NULL;
    GHashTable *jobs = read_answer(result, failure, &error);
    if (jobs) {
        g_hash_table_unref(squeue->jobs);
        squeue->jobs = jobs;
    }
    g_free(squeue->trouble);
    squeue->trouble = error ? g_strdup(error->message) : NULL;
    squeue->next_at = now() + interval_of(squeue);
    answer_waiters(squeue, error);
    squeue->busy = false;
    plan_round(squeue);
}

static void begin_round(void *data)
{
    Squeue *squeue = data;
    squeue->busy = squeue->waiters.length > 0;
    if (!squeue->busy) {
        g_clear_pointer(&squeue->trouble, g_free);
        return;
    }
    squeue->round++;
    SlurmCommand command = {(const char *[]){SQUEUE, NULL}, .is_query = true};
    cluster_run(squeue->cloud, squeue->cloud->lifetime, &command, finish_round, squeue);
}

static void plan_round(Squeue *squeue)
{
    if (squeue->busy || squeue->waiters.length == 0)
        return;
    squeue->busy = true;
    int64_t least = MIN(SETTLING_TIME, interval_of(squeue));
    lifetime_after(squeue->cloud->lifetime, MAX(squeue->next_at - now(), least), begin_round, squeue);
}

void squeue_await(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    Squeue *squeue = cluster_of(cloud)->squeue;
    Waiter *waiter = g_new(Waiter, 1);
    *waiter = (Waiter){
        .squeue = squeue,
        .link.data = waiter,
        .hook = lifetime_on_end(lifetime, drop_waiter, waiter),
        .came_in_round = squeue->round,
        .done = done,
        .data = data,
    };
    g_queue_push_tail_link(&squeue->waiters, &waiter->link);
    plan_round(squeue);
}

const SlurmJob *squeue_find(const Placement *placement)
{
    g_autofree char *name = slurm_job_name(placement->job);
    return g_hash_table_lookup(cluster_of(placement->site->cloud)->squeue->jobs, name);
}

const char *squeue_trouble(Cloud *cloud)
{
    return cluster_of(cloud)->squeue->trouble;
}

static void finish_lookup(void *data, const CommandResult *result, const GError *failure)
{
    const Lookup *lookup = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GHashTable) jobs = read_answer(result, failure, &error);
    lookup->done(lookup->data, jobs ? g_hash_table_lookup(jobs, lookup->name) : NULL, error);
}

void squeue_look_up(const Placement *placement, Lifetime *lifetime, LookupCallback done, void *data)
{
    Lookup *lookup = lifetime_alloc(lifetime, sizeof(Lookup));
    *lookup = (Lookup){slurm_job_name(placement->job), done, data};
    lifetime_on_end(lifetime, g_free, lookup->name);
    g_autofree char *filter = g_strconcat("--name=", lookup->name, NULL);
    SlurmCommand command = {(const char *[]){SQUEUE, filter, NULL}, .is_query = true};
    cluster_run(placement->site->cloud, lifetime, &command, finish_lookup, lookup);
}
