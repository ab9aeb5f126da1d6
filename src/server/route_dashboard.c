/* Where a Ray framework's dashboard listens, and the token that it asks for. */

#include <inttypes.h>

#include "cloud/framework/allocation.h"
#include "cloud/framework/ray.h"
#include "server/dashboard.h"
#include "server/jobs.h"
#include "server/routes.h"

typedef struct Search {
    Call *call;
    DashboardHandler then;
} Search;

bool job_has_dashboard(const Job *job)
{
    return g_strcmp0(job->type, "ray") == 0;
}

static void take_port(void *data, int64_t port, const GError *error)
{
    const Search *search = data;
    Call *call = search->call;
    if (error)
        call_refuse(call, ERROR_CLOUD_UNREACHABLE, "framework %" PRId64 " is unreachable: %s", call->job->id,
                    error->message);
    else
        search->then(call, port);
}

void call_find_dashboard(Call *call, DashboardHandler then)
{
    const Job *job = call->job;
    Cloud *cloud = jobs_allocation(call->server->jobs, job->id);
    if (!job_has_dashboard(job)) {
        call_refuse(call, ERROR_CONFLICT, "%" PRId64 " is not a Ray framework, so it has no dashboard",
                    job->id);
    } else if (job->state != JOB_RUNNING || !cloud || !cloud_is_open(cloud)) {
        call_refuse(call, ERROR_CONFLICT,
                    "framework %" PRId64 " is not up; `stoker show %" PRId64 "` says why", job->id, job->id);
    } else {
        allocation_hold(cloud, call->lifetime);
        Search *search = lifetime_alloc(call->lifetime, sizeof(Search));
        *search = (Search){call, then};
        ray_find_dashboard(cloud, call->lifetime, take_port, search);
    }
}

static void reply(Call *call, int64_t port)
{
    call_reply(call, 200, json_pack("{sI ss}", "port", (json_int_t)port, "token", call->job->secret));
}

void route_dashboard(Call *call)
{
    call_find_dashboard(call, reply);
}
