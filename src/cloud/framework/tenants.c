/* A job's runner in a framework. While that lives, or may, its node has the last word; once it has ended,
 * nothing of its tenants is left. */

#include "cloud/framework/tenants.h"

#include "base/error.h"
#include "base/json.h"
#include "cloud/framework/allocation.h"
#include "cloud/host.h"
#include "job/diagnosis.h"
#include "wire/task.h"

typedef struct Answer {
    const Placement *placement;
    Lifetime *lifetime;
    DoneCallback done;
    ObserveCallback gone;
    void *data;
} Answer;

static bool framework_has_ended(const Placement *placement)
{
    return job_state_is_final(placement->cloud->framework->state);
}

static Site *node_of(const Placement *placement)
{
    return cloud_find_site(placement->cloud, placement->task->node);
}

/* To its node the task is a plain process. */
static const Placement *on_node(const Placement *placement, Lifetime *lifetime)
{
    Placement *moved = lifetime_alloc(lifetime, sizeof(Placement));
    *moved = *placement;
    moved->site = node_of(placement);
    return moved;
}

static Answer *keep(Answer answer)
{
    Answer *kept = lifetime_alloc(answer.lifetime, sizeof(Answer));
    *kept = answer;
    return kept;
}

bool tenant_check(Cloud *cloud G_GNUC_UNUSED, const RoleList *roles, const char *group G_GNUC_UNUSED,
                  GError **error)
{
    ROLE_FOREACH(role, roles) {
        if (role->spec->image)
            return error_set(error, ERROR_INVALID,
                             "a job runs in its framework's image; give `image` to the framework instead");
    }
    return true;
}

Site *tenant_node_for_start(const Placement *placement)
{
    if (!node_of(placement)->is_closed)
        return node_of(placement);
    placement_report(placement, EVENT_ENDED, allocation_ending(placement->cloud));
    return NULL;
}

static void start(const Placement *placement, const JobSpec *spec, Lifetime *lifetime, DoneCallback done,
                  void *data)
{
    if (tenant_node_for_start(placement))
        host_start(on_node(placement, lifetime), spec, lifetime, done, data);
}

static LinkCall *start_held(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    return node_of(placement)->ready ? host_start_held(on_node(placement, lifetime), lifetime, done, data)
                                     : NULL;
}

static void report_gone(void *data)
{
    const Answer *answer = data;
    answer->gone(answer->data, "its framework has ended", NULL);
}

void tenant_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data)
{
    if (node_of(placement)->is_closed)
        lifetime_after(lifetime, 0, report_gone,
                       keep((Answer){placement, lifetime, .gone = gone, .data = data}));
    else
        host_observe(on_node(placement, lifetime), lifetime, gone, data);
}

void tenant_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    if (!node_of(placement)->is_closed)
        host_signal(on_node(placement, lifetime), lifetime, done, data);
}

static void remove_plan(const Answer *answer)
{
    const Placement *placement = answer->placement;
    g_autofree char *plan = g_build_filename(placement->task_folder, TASK_PLAN_FILE, NULL);
    Buffer request = link_request(LINK_REMOVE, plan);
    link_do(placement->site->link, answer->lifetime, &request, answer->done, answer->data);
}

/* The records are the last of a task's files to be fetched. */
static void report_any_loss(void *data, Bytes reply, const GError *error)
{
    const Answer *answer = data;
    if (!error && !message_number(reply, REPLY_CLAIMED))
        json_object_set_new(
            answer->placement->ending, "loss",
            json_string("its files and the end of its log went with the framework's pod; with "
                        "`storage` they are kept"));
    answer->done(answer->data, error);
}

/* An end of its own stays what it was, however late the server learns of it. */
static void release_orphan(Answer *answer)
{
    const Placement *placement = answer->placement;
    Ending reason = job_ending_reason(placement->ending);
    if (reason == ENDING_LOST || reason == ENDING_TERMINATED)
        json_object_update_new(placement->ending, allocation_ending(placement->cloud));
    if (!placement->cloud->type->task_site || placement->task->record_offset == 0) {
        remove_plan(answer);
        return;
    }
    Buffer request = link_request(LINK_RECALL_ENGINE, placement->task_folder);
    link_ask(placement->site->link, answer->lifetime, &request, report_any_loss, answer);
}

void tenant_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    if (framework_has_ended(placement))
        release_orphan(keep((Answer){placement, lifetime, done, .data = data}));
    else
        host_release(on_node(placement, lifetime), lifetime, done, data);
}

const TenantWay mpi_way = {
    .type = {.name = "mpi",
             TENANT_OPERATIONS,
             .check_job = tenant_check,
             .start = start,
             .start_held = start_held,
             .release = tenant_release},
};
