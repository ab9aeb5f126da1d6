#include "server/launch.h"

#include "cloud/container/mounts.h"
#include "cloud/preparation.h"
#include "server/delivery.h"
#include "spec/plan_builder.h"
#include "store/job_table.h"
#include "wire/task.h"

enum {
    /* On a disk with less than this, a job waits instead of failing, and so do those queued behind it. */
    SPACE_TO_START = 512 * 1024,
};

typedef struct Launch {
    Server *server;
    const Placement *placement;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;

    json_t *documents;
    JobSpec *spec;
    Buffer preparation; /* a plan, if the task needs one */
    GError *failure;
    bool delivered;
    bool writing;
    bool written;
    bool committed;
    LinkCall *held; /* a start that waits for the commit */
} Launch;

char *launch_workdir(const Job *job, const Task *task)
{
    if (job->workdir)
        return task_user_path(task, job->workdir);
    return task_path(task, job->package ? job_copy_folder(job) : job_output_folder(job));
}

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

void launch_build_plan(const Server *server, const Cloud *cloud, const Job *job, const Task *task,
                       const JobSpec *spec, const json_t *origin, Buffer *plan, Buffer *preparation)
{
    g_auto(GStrv) inherited = cloud_job_inherits(cloud, spec) ? inherited_variables(origin) : NULL;
    g_autofree char *python = task_user_path(task, spec->python);
    g_autoptr(RoleList) roles = role_list_new(spec);
    JobSpec placed = *roles->roles[0].spec;
    placed.python = python;
    g_autofree char *folder = task_path(task, g_strdup(job->folder));
    g_autofree char *files = task_path(task, g_strdup(job->files));
    g_autofree char *task_folder = task_path(task, job_task_folder(job, job->attempt, task->rank));
    g_autofree char *workdir = launch_workdir(job, task);
    g_autofree char *output = task_path(task, job_output_folder(job));
    g_autofree char *blobs = task_blob_folder(cloud, job, task);
    g_autofree char *python_layer = task_path(task, job_python_layer(job));
    g_autofree char *python_cache = task_path(task, cloud_python_cache(cloud, job->owner));
    const Site *site = task->pool ? cloud_find_site(cloud, task->pool) : cloud_ready_site(cloud);
    g_autofree char *scratch_parent = task_user_path(task, cloud->config->scratch);
    PlanInput input = {
        .spec = &placed,
        .roles = roles,
        .cloud = cloud->config,
        .job_id = job->id,
        .job_name = job->name,
        .attempt = job->attempt,
        .token = task->token,
        .timeout = job->timeout,
        .log_limit = server->config->log_limit,
        .scheduler = cloud->type->scheduler,
        .inventory = site->inventory,
        .device_model = task->device_model,
        .seat = (DeviceSet)task->devices,
        .inherited = (const char *const *)inherited,
        .umask = optional_number(origin, "umask"),
        .open_files = optional_number(origin, "open_files"),
        .folder = folder,
        .files = files,
        .task_folder = task_folder,
        .workdir = workdir,
        .output = output,
        .scratch_parent = scratch_parent,
        .package = job->package,
        .blobs = blobs,
        .python_layer = python_layer,
        .python_cache = python_cache,
    };
    plan_build(&input, plan);
    if (plan_needs_preparation(&input))
        plan_build_preparation(&input, preparation);
}

static void proceed(Launch *launch, const GError *error);

static void note_written(void *data, const GError *error)
{
    Launch *launch = data;
    launch->written = true;
    proceed(launch, error);
}

static void write_plan(Launch *launch)
{
    launch->writing = true;
    launch->spec = job_spec_new();
    JobSpec *spec = launch->spec;
    g_autoptr(GError) error = NULL;
    if (!job_spec_read_json(spec, json_object_get(launch->documents, "spec"), "the stored job", &error)) {
        launch->failure = g_steal_pointer(&error);
        return;
    }
    AUTO_BUFFER plan = {0};
    launch_build_plan(launch->server, launch->placement->site->cloud, launch->placement->job,
                      launch->placement->task, spec, json_object_get(launch->documents, "origin"), &plan,
                      &launch->preparation);
    g_autofree char *path = g_build_filename(launch->placement->task_folder, TASK_PLAN_FILE, NULL);
    Buffer request = link_request(LINK_WRITE, path);
    message_add_bytes(&request, REQUEST_CONTENT, buffer_bytes(&plan));
    message_add_number(&request, REQUEST_SPACE, SPACE_TO_START);
    if (spec->image)
        container_request_folders(launch->placement, &request);
    link_do(launch->placement->site->link, launch->lifetime, &request, note_written, launch);
}

static void finish_held_start(void *data, const GError *error)
{
    Launch *launch = data;
    launch->held = NULL;
    if (launch->committed)
        launch->done(launch->data, error);
}

static void note_prepared(void *data, const GError *error)
{
    Launch *launch = data;
    buffer_clear(&launch->preparation);
    proceed(launch, error);
}

static void start_runner(Launch *launch)
{
    const CloudType *type = launch->placement->site->cloud->type;
    if (launch->committed && launch->held)
        link_call_send(launch->held, (Bytes){0});
    else if (launch->committed && launch->preparation.size > 0)
        preparation_run(launch->placement, launch->spec, buffer_bytes(&launch->preparation), launch->lifetime,
                        note_prepared, launch);
    else if (launch->committed && type->start_gang)
        type->start_gang(&launch->placement, (const JobSpec *const *)&launch->spec, launch->lifetime,
                         launch->done, launch->data);
    else if (launch->committed)
        type->start(launch->placement, launch->spec, launch->lifetime, launch->done, launch->data);
    else if (type->start_held)
        launch->held = type->start_held(launch->placement, launch->lifetime, finish_held_start, launch);
}

/* Does whatever has become possible. Even a failure is reported only once the dispatch is on disk. */
static void proceed(Launch *launch, const GError *error)
{
    if (error && !launch->failure)
        launch->failure = g_error_copy(error);
    if (!launch->failure && launch->delivered && launch->documents && !launch->writing)
        write_plan(launch);
    if (launch->committed && launch->failure) {
        g_autoptr(GError) failure = g_error_copy(launch->failure);
        launch->done(launch->data, failure);
    } else if (launch->written && !launch->failure) {
        start_runner(launch);
    }
}

static void note_delivered(void *data, const GError *error)
{
    Launch *launch = data;
    launch->delivered = true;
    proceed(launch, error);
}

/* A read follows the commit of all that was written before it. Had that failed, the lifetime would have
 * ended. */
static void note_committed(void *data, json_t *documents, const GError *error)
{
    Launch *launch = data;
    launch->committed = true;
    if (!launch->documents)
        launch->documents = json_incref(documents);
    proceed(launch, error);
}

static void launch_clear(void *data)
{
    Launch *launch = data;
    json_decref(launch->documents);
    job_spec_free(launch->spec);
    buffer_clear(&launch->preparation);
    g_clear_error(&launch->failure);
}

void launch_task(Server *server, const Placement *placement, json_t *documents, Lifetime *lifetime,
                 DoneCallback done, void *data)
{
    const Job *job = placement->job;
    Launch *launch = lifetime_alloc(lifetime, sizeof(Launch));
    *launch = (Launch){server, placement, lifetime, done, data, .documents = json_incref(documents)};
    lifetime_on_end(lifetime, launch_clear, launch);
    store_read(server->store, lifetime, job_table_documents, json_pack("{sI}", "id", (json_int_t)job->id),
               note_committed, launch);
    if (job->package)
        deliver_package(placement->site, job, placement->task, lifetime, note_delivered, launch);
    else
        note_delivered(launch, NULL);
}
