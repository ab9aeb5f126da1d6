#include "server/rehearsal.h"

#include "server/secrets/job_secrets.h"
#include "server/task_plan.h"
#include "spec/plan_builder.h"

static void place(const Cloud *cloud, Job *job)
{
    job->attempt = 1;
    job->secret = g_strdup("SECRET");
    for (Task *task = job->tasks; task < job->tasks + job->size; task++) {
        if (!task->base && !cloud->type->is_submitters_machine)
            task->base = g_strdup(site_base(cloud_ready_site(cloud_of_files(cloud))));
        task->token = g_strdup("TOKEN");
    }
}

static json_t *describe_plan(const Server *server, const Cloud *cloud, const Job *job, const RoleList *roles,
                             const RoleSpec *role)
{
    AUTO_BUFFER plan = {0};
    g_auto(GStrv) secrets = job_secrets_describe(role->spec);
    task_plan_build(server, cloud, job, &job->tasks[role->first_rank], roles, NULL, secrets, &plan, NULL);
    return plan_describe(buffer_bytes(&plan), role);
}

static json_t *describe_request(const Cloud *cloud, const Job *job, const RoleList *roles)
{
    g_autofree Placement *storage = g_new(Placement, (size_t)job->size);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) placements = g_ptr_array_new();
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    JOB_FOREACH_TASK(task, job) {
        char *folder = task_path(task, job_task_folder(job, job->attempt, task->rank));
        storage[task->rank] = (Placement){cloud_ready_site(cloud), job, task, .task_folder = folder};
        g_ptr_array_add(folders, folder);
        g_ptr_array_add(placements, &storage[task->rank]);
        g_ptr_array_add(specs, (void *)role_list_at_rank(roles, task->rank)->spec);
    }
    return cloud->type->describe_gang((const Placement *const *)placements->pdata,
                                      (const JobSpec *const *)specs->pdata);
}

void rehearsal_describe(const Server *server, const Cloud *cloud, Job *job, const JobSpec *spec,
                        json_t *answer)
{
    place(cloud, job);
    g_autoptr(RoleList) roles = role_list_new(spec);
    json_object_set_new(answer, "plan", describe_plan(server, cloud, job, roles, &roles->roles[0]));
    json_t *others = json_array();
    for (size_t index = 1; index < roles->count; index++)
        json_array_append_new(others, describe_plan(server, cloud, job, roles, &roles->roles[index]));
    json_object_set_new(answer, "other_plans", others);
    if (cloud->type->describe_gang)
        json_object_set_new(answer, "request", describe_request(cloud, job, roles));
}
