#include "cloud/slurm/layout.h"

int64_t layout_cores(const Role *role)
{
    return (role->millicores + 999) / 1000;
}

static bool ask_for_the_same(const Role *one, const Role *other)
{
    return layout_cores(one) == layout_cores(other) && one->memory == other->memory &&
           one->milligpus == other->milligpus && one->npus == other->npus &&
           g_strcmp0(one->device_model, other->device_model) == 0;
}

static const Role *first_alike(const Job *job, const Role *role)
{
    const Role *first = job->roles;
    while (!ask_for_the_same(first, role))
        first++;
    return first;
}

static int64_t count_components_before(const Job *job, const Role *end)
{
    int64_t count = 0;
    for (const Role *role = job->roles; role < end; role++)
        count += first_alike(job, role) == role;
    return count;
}

int64_t layout_component_of(const Job *job, const Role *role)
{
    return count_components_before(job, first_alike(job, role));
}

int64_t layout_component_count(const Job *job)
{
    return count_components_before(job, job->roles + job->role_count);
}

GPtrArray *layout_tasks(const Job *job, int64_t component)
{
    GPtrArray *tasks = g_ptr_array_new();
    bool belongs = false;
    JOB_FOREACH_TASK(task, job) {
        if (task->index == 0)
            belongs = layout_component_of(job, task->role) == component;
        if (belongs)
            g_ptr_array_add(tasks, (void *)task);
    }
    return tasks;
}
