#include "server/view.h"

#include "base/units.h"
#include "server/jobs.h"
#include "server/launch.h"

static json_t *take_text(char *text)
{
    json_t *value = json_from_bytes(text);
    g_free(text);
    return value;
}

json_t *view_time(int64_t microseconds)
{
    return take_text(microseconds ? time_format(microseconds) : NULL);
}

json_t *view_ratio(int64_t amount, int64_t unit)
{
    return amount % unit == 0 ? json_integer(amount / unit) : json_real((double)amount / (double)unit);
}

static json_t *view_amount(int64_t amount, int64_t unit)
{
    return amount ? view_ratio(amount, unit) : json_null();
}

json_t *view_job(const Server *server, const Job *job)
{
    const Task *task = &job->tasks[0];
    const Cloud *cloud = server_find_cloud(server, job->cloud, NULL);
    const Site *site = cloud ? cloud_find_site(cloud, task->pool) : NULL;
    bool has_paths = task->pool || (cloud && cloud->type->is_submitters_machine);
    g_autofree char *obstacle =
        job_state_is_final(job->state) && !job->deleting ? NULL : jobs_explain_wait(server->jobs, job->id);
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"id", json_integer(job->id)},
        {"name", json_from_bytes(job->name)},
        {"state", json_string(job_state_name(job->state))},
        {"cause", json_from_bytes(job->outcome.cause)},
        {"exit_code",
         job->outcome.exit_code == JOB_NO_EXIT_CODE ? json_null() : json_integer(job->outcome.exit_code)},
        {"signal", view_amount(job->outcome.signal, 1)},
        {"attempt", json_integer(MAX(job->attempt, 1))},
        {"cloud", json_from_bytes(job->cloud)},
        {"group", json_from_bytes(job->group)},
        {"remote", json_boolean(cloud && cloud_is_remote(cloud))},
        {"message", json_from_bytes(obstacle ? obstacle : job->message)},
        {"command", json_from_bytes(job->command)},
        {"image", json_from_bytes(task->role->image)},
        {"priority", json_integer(job->priority)},
        {"cpu", view_ratio(task->role->millicores, 1000)},
        {"memory", view_amount(task->role->memory, 1)},
        {"gpus", view_ratio(task->role->milligpus, WHOLE_DEVICE)},
        {"gpu_model", json_from_bytes(task->device_model ? task->device_model : task->role->device_model)},
        {"hidden_gpus",
         json_boolean(cloud && task->role->milligpus == 0 && queue_capacity(cloud->queue).milligpus > 0)},
        {"timeout", view_amount(job->timeout, 1000)},
        {"cpu_time", view_amount(job->outcome.cpu_time, G_USEC_PER_SEC)},
        {"peak_memory", view_amount(job->outcome.peak_memory, 1)},
        {"submitted_at", view_time(job->submitted_at)},
        {"started_at", view_time(job->started_at)},
        {"ended_at", view_time(job->ended_at)},
        {"scheduler", json_from_bytes(cloud ? cloud->type->scheduler : NULL)},
        {"scheduler_id", json_from_bytes(job->scheduler_id)},
        {"host", json_from_bytes(task->host)},
        {"site", json_from_bytes(site ? site->destination : NULL)},
        {"workdir", take_text(has_paths ? launch_workdir(job, task) : NULL)},
        {"output", take_text(has_paths ? task_path(task, job_output_folder(job)) : NULL)},
        {"package", json_from_bytes(job->package)},
    };
    json_t *view = json_object();
    for (size_t index = 0; index < G_N_ELEMENTS(members); index++)
        json_object_set_new_nocheck(view, members[index].key, members[index].value);
    return view;
}

json_t *view_job_with_spec(const Server *server, const Job *job, json_t *spec)
{
    json_t *present = json_copy(spec);
    json_object_set_new(present, "name", json_from_bytes(job->name));
    if (job->timeout_changed)
        json_object_set_new(present, "timeout",
                            take_text(job->timeout ? duration_format(job->timeout) : g_strdup("none")));
    if (job->priority || json_object_get(present, "priority"))
        json_object_set_new(present, "priority", json_integer(job->priority));
    json_t *view = view_job(server, job);
    json_object_set_new(view, "spec", present);
    return view;
}
