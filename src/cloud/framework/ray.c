/* Jobs in Ray. The entry point of each is its runner. The Jobs API listens on the head's loopback, and is
 * asked there by the node's own program (spec/frameworks/ray_node.py). */

#include "cloud/framework/ray.h"

#include "base/error.h"
#include "base/text.h"
#include "cloud/framework/tenants.h"
#include "cloud/site_command.h"
#include "job/diagnosis.h"
#include "spec/frameworks/framework_type.h"

enum {
    COMPLAINT_LIMIT = 1500,
    QUESTION_LIMIT = 30 * 1000,
    REFUSAL_STATUS = 3,
};

typedef struct Request {
    Site *head;
    DoneCallback done;
    PortCallback found;
    void *data;
    json_t *ending;
} Request;

static void run_node_program(Request request, Lifetime *lifetime, const char *const *words,
                             int64_t time_limit, CommandCallback done)
{
    const Job *framework = request.head->cloud->framework;
    g_autofree char *folder =
        task_path(request.head->host, job_task_folder(framework, framework->attempt, 0));
    g_autofree char *program = g_build_filename(folder, RAY_NODE_FILE, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "python3", "-I", "-S", program, NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    Request *kept = lifetime_alloc(lifetime, sizeof(Request));
    *kept = request;
    site_run(request.head, lifetime, &(SiteCommand){(const char *const *)arguments, .time_limit = time_limit},
             done, kept);
}

/* Only Ray's own refusal is final. Anything else may be the framework's end, of which news is still to come.
 */
static GError *failure_of(const CommandResult *result, const GError *error)
{
    GError *failure = error ? g_error_copy(error) : NULL;
    if (error || result->status == 0)
        return failure;
    g_autofree char *shown = text_shorten(result->errors, COMPLAINT_LIMIT);
    bool may_pass = result->status != REFUSAL_STATUS;
    error_set(&failure, may_pass ? ERROR_UNREACHABLE : ERROR_FAILED, "%s",
              *shown ? shown : "Ray does not answer");
    return failure;
}

static void finish_start(void *data, const CommandResult *result, const GError *error)
{
    const Request *request = data;
    g_autoptr(GError) failure = failure_of(result, error);
    request->done(request->data, failure);
}

static void start(const Placement *placement, const JobSpec *spec G_GNUC_UNUSED, Lifetime *lifetime,
                  DoneCallback done, void *data)
{
    Site *head = tenant_node_for_start(placement);
    if (!head)
        return;
    g_autofree char *id = ray_submission_id(placement->job->id, placement->job->name);
    placement->report_wait(placement->data, "Ray is starting it");
    run_node_program((Request){head, done, .data = data}, lifetime,
                     (const char *[]){"submit", id, placement->task_folder, NULL}, 0, finish_start);
}

/* While the framework lives, a runner gets TERM only when its job is stopped through Ray. */
static void finish_release(void *data, const GError *error)
{
    const Request *request = data;
    if (!error && job_ending_reason(request->ending) == ENDING_TERMINATED)
        job_ending_overrule(request->ending, ENDING_STOPPED, "it was stopped in Ray");
    request->done(request->data, error);
}

static void release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    Request *request = lifetime_alloc(lifetime, sizeof(Request));
    *request = (Request){.ending = placement->ending, .done = done, .data = data};
    tenant_release(placement, lifetime, finish_release, request);
}

static bool check_job(Cloud *cloud, const RoleList *roles, const char *group, GError **error)
{
    if (roles->processes > 1)
        return error_set(
            error, ERROR_INVALID,
            "a Ray job is one process, which reaches the nodes through Ray; for replicas, use an "
            "`mpi` framework");
    if (roles->roles[0].devices > 0)
        return error_set(
            error, ERROR_INVALID,
            "Ray hands out its framework's devices itself; ask for them in the code, with num_gpus");
    return tenant_check(cloud, roles, group, error);
}

static void take_port(void *data, const CommandResult *result, const GError *error)
{
    const Request *request = data;
    g_autoptr(GError) failure = failure_of(result, error);
    request->found(request->data, failure ? 0 : g_ascii_strtoll(result->output, NULL, 10), failure);
}

void ray_find_dashboard(Cloud *cloud, Lifetime *lifetime, PortCallback done, void *data)
{
    site_hurry(cloud->sites->pdata[0]);
    run_node_program((Request){cloud->sites->pdata[0], .found = done, .data = data}, lifetime,
                     (const char *[]){"port", NULL}, QUESTION_LIMIT, take_port);
}

const TenantWay ray_way = {
    .type = {.name = "ray", TENANT_OPERATIONS, .check_job = check_job, .start = start, .release = release},
    .schedules_itself = true,
};
