/* Where a job's files are. */
#include <inttypes.h>

#include "job/job.h"

char *job_task_folder(const Job *job, int64_t attempt, int64_t rank)
{
    return g_strdup_printf("%s/attempt-%" PRId64 "-task-%" PRId64, job->folder, attempt, rank);
}

char *job_gang_folder(const Job *job, int64_t attempt)
{
    return g_strdup_printf("%s/attempt-%" PRId64 "-gang", job->folder, attempt);
}

char *job_meeting_file(const Job *job)
{
    g_autofree char *folder = job_gang_folder(job, job->attempt);
    return g_build_filename(folder, "meeting", NULL);
}

static const Role *first_with_image(const Job *job, const char *image)
{
    const Role *role = job->roles;
    while (g_strcmp0(role->image, image) != 0)
        role++;
    return role;
}

bool task_is_first_in_layer(const Job *job, const Task *task)
{
    return task->index == 0 && first_with_image(job, task->role->image) == task->role;
}

char *job_python_layer(const Job *job, const Role *role)
{
    ptrdiff_t index = first_with_image(job, role->image) - job->roles;
    return index ? g_strdup_printf("%s/python-%td", job->folder, index)
                 : g_build_filename(job->folder, "python", NULL);
}

char *job_output_folder(const Job *job)
{
    return g_build_filename(job->files, "output", NULL);
}

char *job_input_folder(const Job *job)
{
    return g_build_filename(job->folder, "input", NULL);
}

char *job_copy_folder(const Job *job)
{
    return g_build_filename(job->files, JOB_COPY_NAME, NULL);
}

json_t *task_locate_files(const Job *job, const Task *task)
{
    g_autofree char *witness = job_task_folder(job, job->attempt, task->rank);
    Task place = {.pool = task->pool, .base = task->base};
    Job source = {.id = job->id,
                  .owner = job->owner,
                  .cloud = job->cloud,
                  .files = job->files,
                  .package = job->package,
                  .culprit = JOB_NO_RANK,
                  .roles = &(Role){.replicas = 1},
                  .role_count = 1,
                  .tasks = &place,
                  .size = 1};
    json_t *stored = job_to_json(&source, NULL);
    json_object_set_new(stored, "witness", json_from_bytes(witness));
    return stored;
}

json_t *job_locate_files(const Job *job)
{
    json_t *sources = json_array();
    json_array_extend(sources, json_object_get(job->best_trial, "files"));
    JOB_FOREACH_TASK(task, job) {
        if (task->started_at && task_is_first_in_pool(job, task))
            json_array_append_new(sources, task_locate_files(job, task));
    }
    return sources;
}

const char *located_pool(const json_t *source)
{
    return json_get_text(json_array_get(json_object_get(source, "tasks"), 0), "pool");
}

json_t *job_list_pools(const Job *job)
{
    json_t *pools = job->trial_pools ? json_copy(job->trial_pools) : json_object();
    for (size_t index = 0; index < json_array_size(job->former_files); index++)
        json_object_set_new(pools, located_pool(json_array_get(job->former_files, index)), json_true());
    JOB_FOREACH_TASK(task, job) {
        if (task->pool)
            json_object_set_new(pools, task->pool, json_true());
    }
    return pools;
}
