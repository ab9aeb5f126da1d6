#include "server/launch.h"

#include "cloud/container/mounts.h"
#include "cloud/lasting_folders.h"
#include "cloud/preparation.h"
#include "loop/waiters.h"
#include "server/datasets/fetch.h"
#include "server/provision.h"
#include "server/secrets/job_secrets.h"
#include "server/task_plan.h"
#include "store/job_table.h"
#include "wire/task.h"

enum {
    /* On a disk with less than this, a job waits instead of failing, and so do those queued behind it. */
    SPACE_TO_START = 512 * 1024,
};

/* Something that all who want it while it is under way wait for together. */
typedef struct Errand {
    Lifetime *lifetime; /* NULL unless it is under way */
    Waiters waiters;
} Errand;

struct Launchpad {
    Server *server;
    Cloud *cloud;
    const Job *job;
    const Placement *const *placements;
    json_t *lent;
    Errand reading;
    Errand *deliveries; /* by the place of the site in the cloud */

    /* Kept only while there is a launch. */
    int64_t launch_count;
    json_t *documents;
    JobSpec *spec;
    RoleList *roles;
    char **secrets;
};

typedef struct Launch {
    Launchpad *pad;
    const Placement *const *placements; /* of the tasks that it starts, all on one site */
    int64_t count;
    Lifetime *lifetime;
    DoneCallback done;
    void *data;

    GError *failure;
    bool delivered;
    bool fetching; /* its datasets */
    bool fetched;
    bool writing;
    int64_t unwritten; /* plans */
    bool committed;
    Buffer *preparations; /* by task: a plan, if it needs one */
    int64_t prepared;     /* how many tasks need no more preparing */
    LinkCall *held;       /* a runner that is loaded meanwhile, and waits for leave */
    bool has_given_leave;
} Launch;

static void proceed(Launch *launch, const GError *error);

char *launch_workdir(const Job *job, const Task *task)
{
    if (job->workdir)
        return task_user_path(task, job->workdir);
    return task_path(task, job->package ? job_copy_folder(job) : job_output_folder(job));
}

/* What is shared */

/* Returns whether the caller is to begin it. */
static bool errand_join(Errand *errand, Launch *launch, DoneCallback done)
{
    waiters_add(&errand->waiters, launch->lifetime, done, launch);
    if (errand->lifetime)
        return false;
    errand->lifetime = lifetime_new();
    return true;
}

static void errand_finish(void *data, const GError *error)
{
    Errand *errand = data;
    Lifetime *lifetime = g_steal_pointer(&errand->lifetime);
    waiters_release(&errand->waiters, error);
    lifetime_end(lifetime);
}

static bool read_spec(Launchpad *pad, GError **error)
{
    if (pad->roles)
        return true;
    g_autoptr(JobSpec) spec = job_spec_new();
    if (!job_spec_read_json(spec, json_object_get(pad->documents, "spec"), "the stored job", error))
        return false;
    pad->secrets = job_secrets_open(pad->server, pad->job->owner, spec, error);
    if (!pad->secrets)
        return false;
    pad->spec = g_steal_pointer(&spec);
    pad->roles = role_list_new(pad->spec);
    return true;
}

static const JobSpec *spec_of(const Launchpad *pad, const Placement *placement)
{
    return role_list_at_rank(pad->roles, placement->task->rank)->spec;
}

static void take_documents(void *data, json_t *documents, const GError *error)
{
    Launchpad *pad = data;
    if (!pad->documents)
        pad->documents = json_incref(documents);
    errand_finish(&pad->reading, error);
}

/* Once nobody wants it, an upload is broken off. */
static void clear_pad(Launchpad *pad)
{
    g_clear_pointer(&pad->reading.lifetime, lifetime_end);
    for (guint index = 0; index < cloud_of_files(pad->cloud)->sites->len; index++)
        g_clear_pointer(&pad->deliveries[index].lifetime, lifetime_end);
    g_clear_pointer(&pad->roles, role_list_free);
    g_clear_pointer(&pad->secrets, g_strfreev);
    g_clear_pointer(&pad->spec, job_spec_free);
    g_clear_pointer(&pad->documents, json_decref);
}

Launchpad *launchpad_new(Server *server, Cloud *cloud, const Job *job, const Placement *const *placements,
                         Lifetime *lifetime)
{
    Launchpad *pad = lifetime_alloc(lifetime, sizeof(Launchpad));
    *pad = (Launchpad){server, cloud, job, placements,
                       .deliveries =
                           lifetime_alloc(lifetime, cloud_of_files(cloud)->sites->len * sizeof(Errand))};
    return pad;
}

void launchpad_lend_documents(Launchpad *pad, json_t *documents)
{
    pad->lent = documents;
}

/* Plans */

static void note_written(void *data, const GError *error)
{
    Launch *launch = data;
    launch->unwritten--;
    proceed(launch, error);
}

static void write_plan(Launch *launch, const Placement *placement, Buffer *preparation)
{
    const Launchpad *pad = launch->pad;
    const Job *job = pad->job;
    const Task *task = placement->task;
    AUTO_BUFFER plan = {0};
    task_plan_build(pad->server, pad->cloud, job, task, pad->roles, json_object_get(pad->documents, "origin"),
                    pad->secrets, &plan, task_is_first_in_layer(job, task) ? preparation : NULL);
    g_autofree char *path = g_build_filename(placement->task_folder, TASK_PLAN_FILE, NULL);
    g_autofree char *gang_folder = job->size > 1 ? task_path(task, job_gang_folder(job, job->attempt)) : NULL;
    Buffer request = link_request(LINK_WRITE, path);
    message_add_bytes(&request, REQUEST_CONTENT, buffer_bytes(&plan));
    message_add_number(&request, REQUEST_SPACE, SPACE_TO_START);
    message_add_text(&request, REQUEST_FOLDER, gang_folder);
    lasting_request_folders(placement, &request);
    if (task->role->image)
        container_request_folders(placement, spec_of(pad, placement), &request);
    launch->unwritten++;
    link_do(placement->site->link, launch->lifetime, &request, note_written, launch);
}

static void note_fetched(void *data, const GError *error)
{
    Launch *launch = data;
    launch->fetched = true;
    proceed(launch, error);
}

/* True once there is nothing left to fetch. */
static bool fetch_datasets(Launch *launch)
{
    const Launchpad *pad = launch->pad;
    if (launch->fetched || !datasets_need_fetching(launch->placements[0], pad->spec))
        return true;
    if (!launch->fetching)
        datasets_fetch(pad->server, launch->placements[0], pad->spec, launch->lifetime, note_fetched, launch);
    launch->fetching = true;
    return false;
}

static void write_plans(Launch *launch)
{
    if (!read_spec(launch->pad, &launch->failure) || !fetch_datasets(launch))
        return;
    launch->writing = true;
    for (int64_t index = 0; index < launch->count; index++)
        write_plan(launch, launch->placements[index], &launch->preparations[index]);
}

/* Starting */

static void finish_held_start(void *data, const GError *error)
{
    Launch *launch = data;
    launch->held = NULL;
    if (launch->has_given_leave)
        launch->done(launch->data, error);
}

static void note_prepared(void *data, const GError *error)
{
    Launch *launch = data;
    launch->prepared++;
    proceed(launch, error);
}

/* False if none is left. */
static bool run_next_preparation(Launch *launch)
{
    while (launch->prepared < launch->count && launch->preparations[launch->prepared].size == 0)
        launch->prepared++;
    if (launch->prepared == launch->count)
        return false;
    const Placement *placement = launch->placements[launch->prepared];
    preparation_run(placement, spec_of(launch->pad, placement),
                    buffer_bytes(&launch->preparations[launch->prepared]), launch->lifetime, note_prepared,
                    launch);
    return true;
}

static void start_runners(Launch *launch)
{
    const CloudType *type = launch->pad->cloud->type;
    const JobSpec **specs =
        (const JobSpec **)lifetime_alloc(launch->lifetime, (size_t)launch->count * sizeof(JobSpec *));
    for (int64_t index = 0; index < launch->count; index++)
        specs[index] = spec_of(launch->pad, launch->placements[index]);
    if (type->start_gang && launch->placements[0]->site->is_of_one_task)
        launch->done(launch->data, NULL);
    else if (type->start_gang)
        type->start_gang(launch->placements, specs, launch->lifetime, launch->done, launch->data);
    else
        type->start(launch->placements[0], specs[0], launch->lifetime, launch->done, launch->data);
}

static void go_on_from_plans(Launch *launch)
{
    if (run_next_preparation(launch))
        return;
    launch->has_given_leave = launch->held != NULL;
    if (launch->held)
        link_call_send(launch->held, (Bytes){0});
    else
        start_runners(launch);
}

/* Does whatever has become possible. Even a failure is reported only once the dispatch is on disk. */
static void proceed(Launch *launch, const GError *error)
{
    if (error && !launch->failure)
        launch->failure = g_error_copy(error);
    if (!launch->failure && launch->delivered && launch->pad->documents && !launch->writing)
        write_plans(launch);
    if (launch->committed && launch->failure) {
        g_autoptr(GError) failure = g_error_copy(launch->failure);
        launch->done(launch->data, failure);
    } else if (launch->committed && launch->writing && launch->unwritten == 0) {
        go_on_from_plans(launch);
    }
}

static void note_delivered(void *data, const GError *error)
{
    Launch *launch = data;
    launch->delivered = true;
    proceed(launch, error);
}

static void await_delivery(Launch *launch)
{
    const Placement *placement = launch->placements[0];
    guint place = 0;
    (void)g_ptr_array_find(cloud_of_files(launch->pad->cloud)->sites, placement->site, &place);
    Errand *delivery = &launch->pad->deliveries[place];
    bool goes_there_later = launch->pad->cloud->type->task_site && !placement->site->is_of_one_task;
    if (!provision_is_needed(placement->job) || goes_there_later)
        note_delivered(launch, NULL);
    else if (placement->site->is_of_one_task)
        provision_site(launch->pad->server, placement, launch->lifetime, note_delivered, launch);
    else if (errand_join(delivery, launch, note_delivered))
        provision_site(launch->pad->server, placement, delivery->lifetime, errand_finish, delivery);
}

static void note_committed(void *data, const GError *error)
{
    Launch *launch = data;
    launch->committed = true;
    proceed(launch, error);
}

/* A read follows the commit of all that was written before it. Had that failed, the lifetime would have
 * ended. */
static void await_commit(Launch *launch)
{
    Launchpad *pad = launch->pad;
    if (errand_join(&pad->reading, launch, note_committed))
        store_read(pad->server->store, pad->reading.lifetime, pad->documents ? NULL : job_table_documents,
                   json_pack("{sI}", "id", (json_int_t)pad->job->id), take_documents, pad);
}

static void launch_clear(void *data)
{
    Launch *launch = data;
    for (int64_t index = 0; index < launch->count; index++)
        buffer_clear(&launch->preparations[index]);
    g_free(launch->preparations);
    g_clear_error(&launch->failure);
    if (--launch->pad->launch_count == 0)
        clear_pad(launch->pad);
}

void launch_task(Launchpad *pad, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                 void *data)
{
    int64_t count = pad->cloud->type->start_gang && !placement->site->is_of_one_task ? pad->job->size : 1;
    Launch *launch = lifetime_alloc(lifetime, sizeof(Launch));
    *launch = (Launch){pad,  &pad->placements[placement->task->rank], count, lifetime, done,
                       data, .preparations = g_new0(Buffer, count)};
    lifetime_on_end(lifetime, launch_clear, launch);
    pad->launch_count++;
    if (!pad->documents)
        pad->documents = json_incref(pad->lent);
    if (pad->cloud->type->start_held)
        launch->held = pad->cloud->type->start_held(placement, lifetime, finish_held_start, launch);
    await_commit(launch);
    await_delivery(launch);
}
