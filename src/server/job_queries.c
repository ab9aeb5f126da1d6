/* What the jobs in memory can tell. Nothing here changes them. */

#include "cloud/framework/allocation.h"
#include "server/jobs.h"
#include "server/live_job.h"
#include "server/outlying.h"

bool jobs_check_ready(const Jobs *jobs, GError **error)
{
    return jobs->ready ||
           error_set(error, ERROR_BUSY, "the server is reading its jobs; try again in a moment");
}

int64_t jobs_next_id(const Jobs *jobs)
{
    return jobs->last_id + 1;
}

const json_t *jobs_upload_progress(const Jobs *jobs, int64_t id)
{
    const LiveJob *live = live_job_find(jobs, id);
    return live && live->chore ? live->chore->report : NULL;
}

const Job *jobs_latest(const Jobs *jobs, const Job *stored)
{
    const LiveJob *live = live_job_find(jobs, stored->id);
    return live ? live->job : stored;
}

Cloud *jobs_allocation(const Jobs *jobs, int64_t framework)
{
    const LiveJob *live = live_job_find(jobs, framework);
    return live ? live->allocation : NULL;
}

int64_t jobs_find_key(const Jobs *jobs, int64_t owner, const char *key)
{
    return job_index_find_key(jobs->index, owner, key);
}

bool jobs_name_is_taken(const Jobs *jobs, int64_t owner, const char *name)
{
    return job_index_has_name(jobs->index, owner, name);
}

int64_t jobs_find_using_files(const Jobs *jobs, int64_t files_of, int64_t except)
{
    if (files_of != except && backlog_find(jobs->backlog, files_of))
        return files_of;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jobs->live);
    for (void *live = NULL; g_hash_table_iter_next(&iterator, NULL, &live);) {
        const Job *job = ((LiveJob *)live)->job;
        if (job->files_of == files_of && job->id != except &&
            (!job_state_is_final(job->state) || job_owes_upload(job)))
            return job->id;
    }
    return 0;
}

GPtrArray *jobs_list_awake(const Jobs *jobs, int64_t owner, JobState first, JobState last)
{
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, jobs->live);
    for (void *live = NULL; g_hash_table_iter_next(&iterator, NULL, &live);) {
        Job *job = ((LiveJob *)live)->job;
        if ((!owner || job->owner == owner) && job->state >= first && job->state <= last)
            g_ptr_array_add(found, job);
    }
    return found;
}

/* The same for everybody, less those that take no room in a configured cloud themselves. */
static GPtrArray *list_in_clouds(const Jobs *jobs, JobState first, JobState last)
{
    GPtrArray *found = jobs_list_awake(jobs, 0, first, last);
    for (guint index = found->len; index-- > 0;) {
        const Job *job = found->pdata[index];
        if (job_is_sweep(job) || job->framework)
            g_ptr_array_remove_index_fast(found, index);
    }
    return found;
}

GPtrArray *jobs_list_active(const Jobs *jobs)
{
    return list_in_clouds(jobs, JOB_PENDING, JOB_STOPPING);
}

int64_t jobs_count(const Jobs *jobs, int64_t owner, JobState first, JobState last)
{
    g_autoptr(GPtrArray) awake = jobs_list_awake(jobs, owner, first, last);
    return awake->len + (first == JOB_QUEUED ? backlog_count(jobs->backlog, owner) : 0);
}

int64_t jobs_count_in_queue(const Jobs *jobs, const char *queue, JobState first, JobState last)
{
    int64_t count = first == JOB_QUEUED ? backlog_count_in_queue(jobs->backlog, queue) : 0;
    g_autoptr(GPtrArray) awake = list_in_clouds(jobs, first, last);
    for (guint index = 0; index < awake->len; index++)
        count += g_strcmp0(((const Job *)awake->pdata[index])->queue, queue) == 0;
    return count;
}

static gboolean is_unsettled(void *id G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED)
{
    const LiveJob *live = data;
    return live->unsaved > 0 || job_is_active(live->job);
}

bool jobs_are_settled(const Jobs *jobs)
{
    return jobs->ready && !g_hash_table_find(jobs->live, is_unsettled, NULL);
}

static const char *find_missing_pool(const LiveJob *live)
{
    JOB_FOREACH_TASK(task, live->job) {
        if (task->pool && !cloud_pool_of(live->cloud, task))
            return task->pool;
    }
    return NULL;
}

static char *explain_wait_in(const Cloud *cloud, int64_t id)
{
    const char *trouble = cloud_trouble(cloud);
    return trouble ? g_strdup_printf("%s is unreachable: %s", cloud->config->name, trouble)
                   : queue_explain_wait(cloud->queue, id);
}

char *jobs_explain_wait(const Jobs *jobs, int64_t id)
{
    const LiveJob *live = live_job_find(jobs, id);
    if (!live) {
        const DormantJob *dormant = backlog_find(jobs->backlog, id);
        return dormant ? explain_wait_in(dormant->cloud, id) : NULL;
    }
    const Job *job = live->job;
    char *outlying = outlying_explain_trouble(jobs, job);
    if (outlying || job->is_held || (job_is_sweep(job) && live->cloud))
        return outlying;
    char *unreachable = server_explain_unreachable(jobs->server, job);
    if (unreachable || job_state_is_final(job->state))
        return unreachable;
    const char *missing = live->cloud ? find_missing_pool(live) : job->cloud;
    if (!live->cloud || missing)
        return g_strdup_printf("%s is no longer in the configuration", missing);
    if (live->attempt)
        return attempt_explain_wait(live->attempt);
    char *closed = live->framework ? allocation_explain_wait(live->cloud) : NULL;
    return closed ? closed : explain_wait_in(live->cloud, id);
}
