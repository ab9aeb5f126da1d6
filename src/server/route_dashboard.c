/* Where a Ray framework's dashboard listens, and the token that it asks for. */

#include <inttypes.h>

#include "cloud/framework/allocation.h"
#include "cloud/framework/ray.h"
#include "server/jobs.h"
#include "server/routes.h"

static void reply(void *data, int64_t port, const GError *error)
{
    Call *call = data;
    if (error)
        call_refuse(call, ERROR_CLOUD_UNREACHABLE, "framework %" PRId64 " is unreachable: %s", call->job->id,
                    error->message);
    else
        call_reply(call, 200, json_pack("{sI ss}", "port", (json_int_t)port, "token", call->job->secret));
}

void route_dashboard(Call *call)
{
    const Job *job = call->job;
    Cloud *cloud = jobs_allocation(call->server->jobs, job->id);
    if (g_strcmp0(job->type, "ray") != 0) {
        call_refuse(call, ERROR_CONFLICT, "%" PRId64 " is not a Ray framework, so it has no dashboard",
                    job->id);
    } else if (job->state != JOB_RUNNING || !cloud || !cloud_is_open(cloud)) {
        call_refuse(call, ERROR_CONFLICT,
                    "framework %" PRId64 " is not up; `stoker show %" PRId64 "` says why", job->id, job->id);
    } else {
        allocation_hold(cloud, call->lifetime);
        ray_find_dashboard(cloud, call->lifetime, reply, call);
    }
}
