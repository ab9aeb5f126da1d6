#include "server/backlog.h"

struct Backlog {
    GTree *jobs; /* of DormantJob, by id */
    GHashTable *counts_by_owner;
    GHashTable *counts_by_queue;
};

static int compare_ids(const void *left, const void *right)
{
    return COMPARE(GPOINTER_TO_SIZE(left), GPOINTER_TO_SIZE(right));
}

Backlog *backlog_new(void)
{
    Backlog *backlog = g_new(Backlog, 1);
    *backlog = (Backlog){g_tree_new(compare_ids), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return backlog;
}

/* The newest go first, since each that leaves the front of a queue has another take its place. */
void backlog_free(Backlog *backlog)
{
    for (GTreeNode *node = g_tree_node_last(backlog->jobs); node; node = g_tree_node_previous(node)) {
        g_autofree DormantJob *dormant = g_tree_node_value(node);
        queue_remove(dormant->cloud->queue, dormant->id);
        cloud_note_job(dormant->cloud, dormant->id, false);
    }
    g_tree_unref(backlog->jobs);
    g_hash_table_unref(backlog->counts_by_owner);
    g_hash_table_unref(backlog->counts_by_queue);
    g_free(backlog);
}

/* The others are looked at, or pointed to, by their sweeps, their frameworks or the jobs in them. */
bool backlog_takes(const Job *job)
{
    return job->state == JOB_QUEUED && !job->is_held && job->attempt == 0 && job->files_of == job->id &&
           !job->sweep && !job_is_sweep(job) && !job->framework && !job->type;
}

static int64_t count_of(GHashTable *counts, const void *key)
{
    return (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
}

static void count(const Backlog *backlog, const DormantJob *dormant, int change)
{
    void *owner = GSIZE_TO_POINTER(dormant->owner);
    g_hash_table_insert(backlog->counts_by_owner, owner,
                        GSIZE_TO_POINTER(count_of(backlog->counts_by_owner, owner) + change));
    g_hash_table_insert(backlog->counts_by_queue, (char *)dormant->queue,
                        GSIZE_TO_POINTER(count_of(backlog->counts_by_queue, dormant->queue) + change));
}

void backlog_add(Backlog *backlog, const Job *job, Cloud *cloud, const char *stored)
{
    size_t size = strlen(stored) + 1;
    DormantJob *dormant = g_malloc(sizeof *dormant + size);
    *dormant = (DormantJob){job->id, job->owner, cloud, g_intern_string(job->queue)};
    memcpy(dormant->stored, stored, size);
    g_tree_insert(backlog->jobs, GSIZE_TO_POINTER(job->id), dormant);
    count(backlog, dormant, 1);
}

void backlog_remove(Backlog *backlog, const DormantJob *dormant)
{
    count(backlog, dormant, -1);
    g_tree_remove(backlog->jobs, GSIZE_TO_POINTER(dormant->id));
    g_free((DormantJob *)dormant);
}

const DormantJob *backlog_find(const Backlog *backlog, int64_t id)
{
    return g_tree_lookup(backlog->jobs, GSIZE_TO_POINTER(id));
}

GPtrArray *backlog_list(const Backlog *backlog, int64_t owner, size_t limit)
{
    GPtrArray *found = g_ptr_array_new();
    size_t wanted = MIN(limit, (size_t)backlog_count(backlog, owner));
    for (GTreeNode *node = g_tree_node_first(backlog->jobs); found->len < wanted;
         node = g_tree_node_next(node)) {
        DormantJob *dormant = g_tree_node_value(node);
        if (dormant->owner == owner)
            g_ptr_array_add(found, dormant);
    }
    return found;
}

int64_t backlog_count(const Backlog *backlog, int64_t owner)
{
    return owner ? count_of(backlog->counts_by_owner, GSIZE_TO_POINTER(owner)) : g_tree_nnodes(backlog->jobs);
}

int64_t backlog_count_in_queue(const Backlog *backlog, const char *queue)
{
    return count_of(backlog->counts_by_queue, g_intern_string(queue));
}

Job *dormant_job_read(const DormantJob *dormant)
{
    g_autoptr(json_t) stored = json_loads(dormant->stored, 0, NULL);
    return job_from_json(stored);
}
