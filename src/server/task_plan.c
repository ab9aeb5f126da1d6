#include "server/task_plan.h"

#include "cloud/dataset_places.h"
#include "cloud/lasting_folders.h"
#include "server/launch.h"
#include "server/notebook_limits.h"
#include "spec/plan_builder.h"

static char **inherited_variables(const json_t *origin)
{
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    size_t index = 0;
    const json_t *entry = NULL;
    json_array_foreach(json_object_get(origin, "environment"), index, entry) {
        g_autofree char *variable = json_to_bytes(entry);
        g_strv_builder_add(variables, variable);
    }
    return g_strv_builder_end(variables);
}

static int64_t optional_number(const json_t *object, const char *key)
{
    return json_object_get(object, key) ? json_get_number(object, key) : SPEC_UNSET;
}

void task_plan_build(const Server *server, const Cloud *cloud, const Job *job, const Task *task,
                     const RoleList *roles, const json_t *origin, char *const *secrets, Buffer *plan,
                     Buffer *preparation)
{
    const JobSpec *spec = role_list_at_rank(roles, task->rank)->spec;
    g_auto(GStrv) inherited =
        cloud_job_inherits(cloud, roles) && !cloud->parent ? inherited_variables(origin) : NULL;
    g_autofree char *python = task_user_path(task, spec->python);
    JobSpec placed = *spec;
    placed.python = python;
    g_autofree char *folder = task_path(task, g_strdup(job->folder));
    g_autofree char *files = task_path(task, g_strdup(job->files));
    g_autofree char *task_folder = task_path(task, job_task_folder(job, job->attempt, task->rank));
    g_autofree char *workdir = launch_workdir(job, task);
    g_autofree char *output = task_path(task, job_output_folder(job));
    g_autofree char *inputs = job->inputs ? task_path(task, job_input_folder(job)) : NULL;
    g_autofree char *blobs = task_blob_folder(cloud, job, task);
    g_autofree char *python_layer = task_path(task, job_python_layer(job, task->role));
    g_autofree char *python_cache = task_path(task, cloud_python_cache(cloud, job->owner));
    const Site *site = cloud_find_site(cloud, task_seat(task));
    if (!site)
        site = cloud_ready_site(cloud);
    g_autofree char *scratch_parent = task_user_path(task, site->config->scratch);
    g_autofree char *meeting_file = job->size > 1 ? task_path(task, job_meeting_file(job)) : NULL;
    bool has_container = spec->image || (cloud->framework && site->host->role->image);
    g_autofree char *user_home = lasting_task_path(cloud, task, LASTING_USER_HOME, has_container);
    g_autofree char *gdata = lasting_task_path(cloud, task, LASTING_GDATA, has_container);
    if (!has_container && job->workdir && lasting_covers(job->workdir)) {
        g_free(workdir);
        workdir = task_path(task, lasting_translate(cloud, job->workdir));
    }
    AUTO_BUFFER staging = {0};
    datasets_describe_task(cloud, job, task, spec, &staging);
    PlanInput input = {
        .spec = &placed,
        .roles = roles,
        .rank = task->rank,
        .meeting_file = meeting_file,
        .is_local = cloud_of_files(cloud)->type->runs_on_sites && job_has_one_pool(job),
        .cloud = site->config,
        .job_id = job->id,
        .job_name = job->name,
        .attempt = job->attempt,
        .token = task->token,
        .timeout = job_attempt_timeout(job),
        .log_limit = server->config->log_limit,
        .longest_timeout = notebook_longest_timeout(server, job),
        .scheduler = cloud->type->scheduler,
        .secret = job->secret,
        .millicores = task->role->millicores,
        .memory = task->role->memory,
        .is_paired = job->is_paired,
        .framework_type = cloud->framework ? cloud->framework->type : NULL,
        .is_in_container = cloud->framework && site->host->role->image,
        .inventory = site->inventory,
        .device_model = task->device_model,
        .seat = (DeviceSet)task->devices,
        .secrets = secrets,
        .inherited = (const char *const *)inherited,
        .umask = optional_number(origin, "umask"),
        .open_files = optional_number(origin, "open_files"),
        .folder = folder,
        .files = files,
        .task_folder = task_folder,
        .workdir = workdir,
        .output = output,
        .input = inputs,
        .user_home = user_home,
        .gdata = gdata,
        .staging = buffer_bytes(&staging),
        .scratch_parent = scratch_parent,
        .package = job->package,
        .blobs = blobs,
        .python_layer = python_layer,
        .python_cache = python_cache,
    };
    plan_build(&input, plan);
    if (preparation && plan_needs_preparation(&input))
        plan_build_preparation(&input, preparation);
}
