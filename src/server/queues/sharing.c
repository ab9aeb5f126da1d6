#include "server/queues/sharing.h"

#include "server/queues/node_notes.h"
#include "server/users.h"
#include "store/queue_table.h"

#define DEFAULT_HALF_LIFE (INT64_C(7) * 24 * 60 * 60 * 1000)

typedef struct Account {
    FairShare share;
    FairShare past; /* without what runs; this is stored */
    Quota *quota;
    GHashTable *queue_quotas; /* by QueueConfig */
} Account;

struct Sharing {
    Server *server;
    const SchedulingConfig *config;
    GHashTable *accounts;     /* by owner */
    GHashTable *queue_quotas; /* by QueueConfig */
};

static int64_t limit_of(int64_t configured, int64_t unit)
{
    return configured == SPEC_UNSET ? QUOTA_UNLIMITED : configured * unit;
}

/* NULL if it would limit nothing. */
static Quota *quota_new(const QuotaConfig *config, const char *title, const char *queue)
{
    Load limit = {{
        [MEASURE_GPUS] = limit_of(config->gpus, WHOLE_DEVICE),
        [MEASURE_NPUS] = limit_of(config->npus, 1),
        [MEASURE_CORES] = limit_of(config->millicores, 1),
        [MEASURE_MEMORY] = limit_of(config->memory, 1),
        [MEASURE_JOBS] = limit_of(config->jobs, 1),
    }};
    for (Measure measure = 0; measure < MEASURE_COUNT; measure++) {
        if (limit.of[measure] != QUOTA_UNLIMITED)
            return g_memdup2(&(Quota){g_strconcat(title, queue, NULL), .limit = limit}, sizeof(Quota));
    }
    return NULL;
}

static void quota_free(void *quota)
{
    if (quota)
        g_free(((Quota *)quota)->title);
    g_free(quota);
}

static void account_free(void *data)
{
    Account *account = data;
    quota_free(account->quota);
    g_hash_table_unref(account->queue_quotas);
    g_free(account);
}

static Account *find_account(Sharing *sharing, int64_t owner)
{
    Account *account = g_hash_table_lookup(sharing->accounts, GSIZE_TO_POINTER(owner));
    if (account)
        return account;
    const User *user = users_find(sharing->server->users, owner);
    UserTerms terms = scheduling_config_user(sharing->config, user ? user->identity.name : NULL);
    int64_t half_life = sharing->config->half_life;
    FairShare share = {(double)terms.weight,
                       .half_life = half_life == SPEC_UNSET ? DEFAULT_HALF_LIFE : half_life};
    account = g_new(Account, 1);
    *account = (Account){share, share, quota_new(&terms.quota, "your quota", NULL),
                         g_hash_table_new_full(NULL, NULL, NULL, quota_free)};
    g_hash_table_insert(sharing->accounts, GSIZE_TO_POINTER(owner), account);
    return account;
}

static void take_stored(void *data, json_t *stored, const GError *error)
{
    Sharing *sharing = data;
    if (error)
        g_printerr("stoker: read the shares and the drained nodes: %s\n", error->message);
    size_t index = 0;
    const json_t *row = NULL;
    json_array_foreach(json_object_get(stored, "shares"), index, row) {
        Account *account = find_account(sharing, json_get_number(row, "owner"));
        share_add_hours(&account->past, json_number_value(json_object_get(row, "hours")),
                        json_get_number(row, "time") / 1000);
        account->share = account->past;
    }
    node_notes_restore(sharing->server, json_object_get(stored, "nodes"));
}

Sharing *sharing_new(Server *server)
{
    Sharing *sharing = g_new(Sharing, 1);
    *sharing = (Sharing){
        .server = server,
        .config = &server->config->scheduling,
        .accounts = g_hash_table_new_full(NULL, NULL, NULL, account_free),
        .queue_quotas = g_hash_table_new_full(NULL, NULL, NULL, quota_free),
    };
    server->node_notes = json_object();
    store_read(server->store, server->lifetime, queue_table_load, NULL, take_stored, sharing);
    return sharing;
}

void sharing_free(Sharing *sharing)
{
    json_decref(sharing->server->node_notes);
    g_hash_table_unref(sharing->accounts);
    g_hash_table_unref(sharing->queue_quotas);
    g_free(sharing);
}

FairShare *sharing_share(Sharing *sharing, int64_t owner)
{
    return &find_account(sharing, owner)->share;
}

Quota *sharing_quota(Sharing *sharing, QuotaScope scope, int64_t owner, const QueueConfig *queue)
{
    if (scope == QUOTA_OF_USER)
        return find_account(sharing, owner)->quota;
    if (!queue)
        return NULL;
    bool is_common = scope == QUOTA_OF_GROUP;
    GHashTable *quotas = is_common ? sharing->queue_quotas : find_account(sharing, owner)->queue_quotas;
    if (!g_hash_table_contains(quotas, queue))
        g_hash_table_insert(quotas, (QueueConfig *)queue,
                            is_common ? quota_new(&queue->quota, "the quota of queue ", queue->name)
                                      : quota_new(&queue->user_quota, "your quota in queue ", queue->name));
    return g_hash_table_lookup(quotas, queue);
}

Resources role_amount(const Role *role)
{
    return (Resources){role->millicores, role->memory, role->milligpus, role->npus};
}

/* A job in a framework takes what that has been charged for. */
Terms sharing_terms(Sharing *sharing, const Job *job)
{
    const QueueConfig *queue = scheduling_config_queue(sharing->config, job->queue);
    int64_t timeout = job_attempt_timeout(job);
    Terms terms = {
        .id = job->id,
        .priority = job->priority + (queue ? queue->priority : 0),
        .duration = timeout ? timeout + job->grace : 0,
        .since = (job->dispatched_at ? job->dispatched_at : job->submitted_at) / 1000,
        .is_preemptible = job->is_preemptible,
        .is_leaving = job->state == JOB_STOPPING,
    };
    if (job->framework)
        return terms;
    JOB_FOREACH_TASK(task, job) {
        if (!job_state_is_final(task->state))
            terms.amount = resources_plus(terms.amount, role_amount(task->role));
    }
    terms.share = sharing_share(sharing, job->owner);
    for (QuotaScope scope = 0; scope < QUOTA_SCOPE_COUNT; scope++)
        terms.quotas[scope] = sharing_quota(sharing, scope, job->owner, queue);
    return terms;
}

int64_t task_counts_from(const Job *job, const Task *task, int64_t now)
{
    return MIN(MAX(task->started_at, job->dispatched_at), now);
}

/* A task that was lost ends when the server learns of that, which may be long after its time was up. */
static void record_use(Sharing *sharing, const Job *job, const Task *task, int64_t reported_end)
{
    int64_t now = g_get_real_time();
    int64_t start = task_counts_from(job, task, now);
    int64_t length = CLAMP(reported_end, start, now) - start;
    int64_t timeout = job_attempt_timeout(job);
    int64_t end =
        start + (timeout && length / 1000 > timeout + job->grace ? (timeout + job->grace) * 1000 : length);
    Resources amount = role_amount(task->role);
    Account *account = find_account(sharing, job->owner);
    share_add_past(&account->share, amount, start / 1000, end / 1000);
    share_add_past(&account->past, amount, start / 1000, end / 1000);
    json_t *row = json_pack("{sI sI sI sI ss? sI sI sI sI sI so sI}", "owner", (json_int_t)job->owner, "job",
                            (json_int_t)job->id, "attempt", (json_int_t)job->attempt, "rank",
                            (json_int_t)task->rank, "queue", job->queue, "started_at", (json_int_t)start,
                            "ended_at", (json_int_t)end, "milligpus", (json_int_t)amount.milligpus, "npus",
                            (json_int_t)amount.npus, "millicores", (json_int_t)amount.millicores, "hours",
                            json_real(share_use(&account->past, now / 1000)), "time", (json_int_t)now);
    store_stage(sharing->server->store, sharing->server->lifetime, queue_table_add_use, row, NULL, NULL,
                NULL);
}

void sharing_note_event(Sharing *sharing, const Job *job, const JobEvent *event)
{
    const Task *task = job->framework ? NULL : job_event_task(job, event);
    if (!task || job_state_is_final(task->state))
        return;
    if (event->type == EVENT_ENDED && task->started_at)
        record_use(sharing, job, task, event->time);
    else if (event->type == EVENT_NOTICE && json_object_get(event->data, "driver"))
        node_notes_take_report(sharing->server, job, task, event->data);
}
