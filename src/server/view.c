#include "server/view.h"

#include "base/units.h"
#include "server/files/retention.h"
#include "server/jobs.h"
#include "server/launch.h"
#include "server/queues/sharing.h"
#include "server/task_choice.h"

typedef struct Member {
    const char *key;
    json_t *value;
} Member;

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

/* Takes over the values. */
static json_t *view_members(const Member *members, size_t count)
{
    json_t *view = json_object();
    for (size_t index = 0; index < count; index++)
        json_object_set_new_nocheck(view, members[index].key, members[index].value);
    return view;
}

static json_t *view_exit_code(const Outcome *outcome)
{
    return outcome->exit_code == JOB_NO_EXIT_CODE ? json_null() : json_integer(outcome->exit_code);
}

static json_t *view_site(const Server *server, const Job *job, const Task *task)
{
    const Site *site = server_site_of(server, job, task);
    return json_from_bytes(site ? site->destination : NULL);
}

static json_t *view_role(const Role *role)
{
    const Member members[] = {
        {"name", json_from_bytes(role_name(role))},
        {"replicas", json_integer(role->replicas)},
        {"processes", json_integer(MAX(role->processes, 1))},
        {"command", json_from_bytes(role->command)},
        {"image", json_from_bytes(role->image)},
        {"cpu", view_ratio(role->millicores, 1000)},
        {"memory", view_amount(role->memory, 1)},
        {"gpus", view_ratio(role->milligpus, WHOLE_DEVICE)},
        {"gpu_model", json_from_bytes(role->milligpus ? role->device_model : NULL)},
        {"npus", json_integer(role->npus)},
        {"npu_model", json_from_bytes(role->npus ? role->device_model : NULL)},
        {"service", json_boolean(role->service)},
        {"min_failed", view_amount(role->min_failed, 1)},
        {"min_succeeded", view_amount(role->min_succeeded, 1)},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

static json_t *view_task(const Server *server, const Job *job, const Task *task)
{
    json_t *devices = json_array();
    DEVICE_SET_FOREACH(id, (DeviceSet)task->devices)
        json_array_append_new(devices, json_integer(id));
    const Member members[] = {
        {"rank", json_integer(task->rank)},
        {"name", take_text(task_name(task))},
        {"role", json_from_bytes(role_name(task->role))},
        {"index", json_integer(task->index)},
        {"state", json_string(job_state_name(task->state))},
        {"cause", json_from_bytes(task->outcome.cause)},
        {"exit_code", view_exit_code(&task->outcome)},
        {"signal", view_amount(task->outcome.signal, 1)},
        {"collateral", json_boolean(task->is_collateral)},
        {"message", json_from_bytes(task->message)},
        {"host", json_from_bytes(task->host)},
        {"site", view_site(server, job, task)},
        {"devices", devices},
        {"device_model", json_from_bytes(task->device_model)},
        {"cpu_time", view_amount(task->outcome.cpu_time, G_USEC_PER_SEC)},
        {"peak_memory", view_amount(task->outcome.peak_memory, 1)},
        {"started_at", view_time(task->started_at)},
        {"ended_at", view_time(task->ended_at)},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

/* What all of a job's tasks reserve together. */
static Resources total_of(const Job *job)
{
    Resources total = {0};
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++) {
        Resources each = role_amount(role);
        total = resources_plus(total, resources_times(each, role->replicas));
    }
    return total;
}

/* NULL unless all tasks with devices of the kind have the same. */
static const char *common_model(const Job *job, DeviceKind kind)
{
    const char *common = NULL;
    JOB_FOREACH_TASK(task, job) {
        const char *model = task->device_model ? task->device_model : task->role->device_model;
        if ((kind == DEVICE_NPU ? task->role->npus : task->role->milligpus) == 0)
            continue;
        if (!model || (common && !g_str_equal(common, model)))
            return NULL;
        common = model;
    }
    return common;
}

static const char *common_image(const Job *job)
{
    for (const Role *role = job->roles; role < job->roles + job->role_count; role++) {
        if (g_strcmp0(role->image, job->roles->image) != 0)
            return NULL;
    }
    return job->roles->image;
}

static json_t *view_upload(const Server *server, const Job *job)
{
    static const char *const states[] = {
        [UPLOAD_PENDING] = "pending", [UPLOAD_RUNNING] = "uploading",   [UPLOAD_DONE] = "done",
        [UPLOAD_FAILED] = "failed",   [UPLOAD_CANCELLED] = "cancelled",
    };
    if (!job->outputs)
        return json_null();
    const json_t *progress =
        job->upload_state == UPLOAD_RUNNING ? jobs_upload_progress(server->jobs, job->id) : NULL;
    const Member members[] = {
        {"address", json_from_bytes(job->outputs)},
        {"state", json_string(states[job->upload_state])},
        {"message", json_from_bytes(job->upload_message)},
        {"files", json_integer(progress ? json_get_number(progress, "files") : job->upload_files)},
        {"size", json_integer(progress ? json_get_number(progress, "size") : job->upload_size)},
        {"total_size",
         json_integer(progress ? json_get_number(progress, "total_size") : job->upload_total_size)},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

static json_t *view_copy(const json_t *value)
{
    return value ? json_deep_copy(value) : json_null();
}

static json_t *view_sweep(const Job *job)
{
    if (!job_is_sweep(job))
        return json_null();
    const Member members[] = {
        {"trials", json_integer(job->trial_count)},
        {"made", json_integer(job->trials_made)},
        {"succeeded", json_integer(job->trials_succeeded)},
        {"failed", json_integer(job->trials_failed)},
        {"stopped", json_integer(job->trials_stopped)},
        {"objective", json_from_bytes(job->objective)},
        {"maximize", json_boolean(job->maximizes)},
        {"best", view_copy(json_object_get(job->best_trial, "id"))},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

static json_t *view_trial(const Job *job)
{
    if (!job->sweep)
        return json_null();
    const Member members[] = {
        {"sweep", json_integer(job->sweep)},
        {"number", json_integer(job->trial)},
        {"parameters", view_copy(job->parameters)},
        {"score", view_copy(job->score)},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

json_t *view_earlier_attempts(const Job *job)
{
    json_t *attempts = job->history ? json_deep_copy(job->history) : json_array();
    size_t index = 0;
    json_t *attempt = NULL;
    json_array_foreach(attempts, index, attempt) {
        json_object_set_new(attempt, "started_at", view_time(json_get_number(attempt, "started_at")));
        json_object_set_new(attempt, "ended_at", view_time(json_get_number(attempt, "ended_at")));
    }
    return attempts;
}

static const char *framework_status(const Server *server, const Job *job)
{
    if (!job->type)
        return NULL;
    if (job->state != JOB_RUNNING)
        return job->state < JOB_RUNNING ? "INIT" : "STOPPED";
    g_autofree char *unreachable = server_explain_unreachable(server, job);
    return unreachable ? "UNKNOWN" : "UP";
}

json_t *view_brief_row(const Server *server, json_t *row)
{
    static const char *const times[] = {"submitted_at", "started_at", "ended_at"};
    bool has_ended = json_get_number(row, "ended_at") > 0;
    for (size_t index = 0; index < G_N_ELEMENTS(times); index++) {
        int64_t time = json_get_number(row, times[index]);
        if (time)
            json_object_set_new_nocheck(row, times[index], view_time(time));
    }
    const json_t *stored = json_object_get(row, "job");
    g_autoptr(Job) job = stored ? job_from_json(stored) : NULL;
    (void)json_object_del(row, "job");
    if (job && job->outputs)
        json_object_set_new(row, "upload", view_upload(server, job));
    char *obstacle = !has_ended || (job && job->deleting)
                         ? jobs_explain_wait(server->jobs, json_get_number(row, "id"))
                         : NULL;
    if (obstacle)
        json_object_set_new(row, "message", take_text(obstacle));
    return json_incref(row);
}

json_t *view_job(const Server *server, const Job *job)
{
    const Task *task = &job->tasks[0];
    const Cloud *cloud = server_find_cloud(server, job->owner, job->cloud, NULL);
    Resources total = total_of(job);
    bool has_paths = task->pool || (cloud && cloud->type->is_submitters_machine && !job_is_sweep(job));
    g_autofree char *obstacle =
        job_state_is_final(job->state) && !job->deleting ? NULL : jobs_explain_wait(server->jobs, job->id);
    const Member members[] = {
        {"id", json_integer(job->id)},
        {"name", json_from_bytes(job->name)},
        {"state", json_string(job_state_name(job->state))},
        {"cause", json_from_bytes(job->outcome.cause)},
        {"exit_code", view_exit_code(&job->outcome)},
        {"signal", view_amount(job->outcome.signal, 1)},
        {"attempt", json_integer(MAX(job->attempt, 1))},
        {"past_attempts", json_integer(job->past_attempts)},
        {"retries", json_integer(job->retries)},
        {"after", job->after ? json_deep_copy(job->after) : json_array()},
        {"sweep", view_sweep(job)},
        {"trial", view_trial(job)},
        {"queue", json_from_bytes(job->queue)},
        {"preemptible", json_boolean(job->is_preemptible)},
        {"estimated_start", json_null()},
        {"cloud", json_from_bytes(job->cloud)},
        {"group", json_from_bytes(job->group)},
        {"cloud_type", json_from_bytes(cloud ? cloud->type->name : NULL)},
        {"type", json_from_bytes(job->type)},
        {"status", json_from_bytes(framework_status(server, job))},
        {"framework", view_amount(job->framework, 1)},
        {"paired", json_boolean(job->is_paired)},
        {"notebook", json_boolean(job->is_notebook)},
        {"remote", json_boolean(cloud && cloud_is_remote(cloud))},
        {"files_are_fetched", json_boolean(cloud && cloud->type->task_site)},
        {"message", json_from_bytes(obstacle ? obstacle : job->message)},
        {"command", json_from_bytes(job->command)},
        {"image", json_from_bytes(common_image(job))},
        {"priority", json_integer(job->priority)},
        {"size", json_integer(job->size)},
        {"first_failure", job->culprit == JOB_NO_RANK ? json_null() : json_integer(job->culprit)},
        {"category", json_from_bytes(job->outcome.category)},
        {"finding", json_from_bytes(job->outcome.finding)},
        {"last_lines", json_from_bytes(job->last_lines)},
        {"cpu", view_ratio(total.millicores, 1000)},
        {"memory", view_amount(total.memory, 1)},
        {"gpus", view_ratio(total.milligpus, WHOLE_DEVICE)},
        {"gpu_model", json_from_bytes(common_model(job, DEVICE_GPU))},
        {"npus", json_integer(total.npus)},
        {"npu_model", json_from_bytes(common_model(job, DEVICE_NPU))},
        {"hidden_gpus", json_boolean(cloud && !job->framework && total.milligpus == 0 && total.npus == 0 &&
                                     queue_capacity(cloud->queue).milligpus > 0)},
        {"timeout", view_amount(job->timeout, 1000)},
        {"cpu_time", view_amount(job->outcome.cpu_time, G_USEC_PER_SEC)},
        {"peak_memory", view_amount(job->outcome.peak_memory, 1)},
        {"submitted_at", view_time(job->submitted_at)},
        {"started_at", view_time(job->started_at)},
        {"ended_at", view_time(job->ended_at)},
        {"kept_until", view_time(retention_deadline(server, job))},
        {"scheduler", json_from_bytes(cloud ? cloud->type->scheduler : NULL)},
        {"scheduler_id", json_from_bytes(job->scheduler_id)},
        {"host", json_from_bytes(task->host)},
        {"site", view_site(server, job, task)},
        {"workdir", take_text(has_paths ? launch_workdir(job, task) : NULL)},
        {"output", take_text(has_paths ? task_path(task, job_output_folder(job)) : NULL)},
        {"package", json_from_bytes(job->package)},
        {"upload", view_upload(server, job)},
    };
    return view_members(members, G_N_ELEMENTS(members));
}

json_t *view_job_with_spec(const Server *server, const Job *job, json_t *spec)
{
    json_t *present = json_copy(spec);
    json_object_set_new(present, "name", json_from_bytes(job->name));
    if (job->outputs)
        json_object_set_new(present, "outputs", json_from_bytes(job->outputs));
    if (job->timeout_changed)
        json_object_set_new(present, "timeout",
                            take_text(job->timeout ? duration_format(job->timeout) : g_strdup("none")));
    if (job->priority || json_object_get(present, "priority"))
        json_object_set_new(present, "priority", json_integer(job->priority));
    json_t *view = view_job(server, job);
    json_t *roles = json_array();
    for (int64_t index = 0; index < job->role_count; index++)
        json_array_append_new(roles, view_role(&job->roles[index]));
    json_t *tasks = json_array();
    JOB_FOREACH_TASK(task, job)
        json_array_append_new(tasks, view_task(server, job, task));
    json_object_set_new(view, "roles", roles);
    json_object_set_new(view, "tasks", tasks);
    json_object_set_new(view, "earlier_attempts", view_earlier_attempts(job));
    json_object_set_new(view, "spec", present);
    return view;
}
