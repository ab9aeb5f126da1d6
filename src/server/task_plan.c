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

/* All that is at hand, and so needs no freeing. */
static PlanInput gather_facts(const Server *server, const Cloud *cloud, const Job *job, const Task *task)
{
    const Site *site = cloud_find_site(cloud, task_seat(task));
    if (!site)
        site = cloud_ready_site(cloud);
    return (PlanInput){
        .rank = task->rank,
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
        .package = job->package,
        .neighbours = cloud->type->runs_on_sites ? queue_pool_task_count(cloud->queue, site->name) - 1 : 0,
    };
}

/* Takes over the path, which may be NULL. */
static const char *keep(GPtrArray *paths, char *path)
{
    g_ptr_array_add(paths, path);
    return path;
}

/* Returns what owns them. */
static GPtrArray *add_paths(PlanInput *input, const Cloud *cloud, const Job *job, const Task *task)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    bool has_container = input->spec->image || input->is_in_container;
    bool works_in_lasting_folder = !has_container && job->workdir && lasting_covers(job->workdir);
    input->workdir =
        keep(paths, works_in_lasting_folder ? task_path(task, lasting_translate(cloud, job->workdir))
                                            : launch_workdir(job, task));
    input->folder = keep(paths, task_path(task, g_strdup(job->folder)));
    input->files = keep(paths, task_path(task, g_strdup(job->files)));
    input->task_folder = keep(paths, task_path(task, job_task_folder(job, job->attempt, task->rank)));
    input->output = keep(paths, task_path(task, job_output_folder(job)));
    input->input = keep(paths, job->inputs ? task_path(task, job_input_folder(job)) : NULL);
    input->meeting_file = keep(paths, job->size > 1 ? task_path(task, job_meeting_file(job)) : NULL);
    input->blobs = keep(paths, task_blob_folder(cloud, job, task));
    input->python_layer = keep(paths, task_path(task, job_python_layer(job, task->role)));
    input->python_cache = keep(paths, task_path(task, cloud_python_cache(cloud, job->owner)));
    input->scratch_parent = keep(paths, task_user_path(task, input->cloud->scratch));
    input->user_home = keep(paths, lasting_task_path(cloud, task, LASTING_USER_HOME, has_container));
    input->gdata = keep(paths, lasting_task_path(cloud, task, LASTING_GDATA, has_container));
    return paths;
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
    AUTO_BUFFER staging = {0};
    datasets_describe_task(cloud, job, task, spec, &staging);

    PlanInput input = gather_facts(server, cloud, job, task);
    input.spec = &placed;
    input.roles = roles;
    input.secrets = secrets;
    input.staging = buffer_bytes(&staging);
    input.inherited = (const char *const *)inherited;
    input.umask = optional_number(origin, "umask");
    input.open_files = optional_number(origin, "open_files");
    g_autoptr(GPtrArray) paths G_GNUC_UNUSED = add_paths(&input, cloud, job, task);
    plan_build(&input, plan);
    if (preparation && plan_needs_preparation(&input))
        plan_build_preparation(&input, preparation);
}
