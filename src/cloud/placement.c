/* What every kind of cloud does with a placed task (cloud/cloud.h). */
#include "cloud/cloud.h"
#include "job/diagnosis.h"

typedef struct Abandonment {
    const Placement *placement;
    DoneCallback done;
    void *data;
} Abandonment;

void placement_report(const Placement *placement, JobEventType type, json_t *data)
{
    placement->report(placement->data, &(JobEvent){type, g_get_real_time(), data});
    json_decref(data);
}

static void finish_abandonment(void *data, Bytes reply, const GError *error)
{
    const Abandonment *abandonment = data;
    if (message_number(reply, REPLY_ABANDONED))
        placement_report(abandonment->placement, EVENT_ENDED, job_ending_new(ENDING_STOPPED, NULL));
    else
        abandonment->done(abandonment->data, error);
}

void placement_stop_unless_claimed(const Placement *placement, Lifetime *lifetime, DoneCallback done,
                                   void *data)
{
    Abandonment *abandonment = lifetime_alloc(lifetime, sizeof(Abandonment));
    *abandonment = (Abandonment){placement, done, data};
    Buffer request = link_request(LINK_ABANDON, placement->task_folder);
    link_ask(placement->site->link, lifetime, &request, finish_abandonment, abandonment);
}

bool placement_takes_devices(const Placement *placement)
{
    const Role *role = placement->task->role;
    return placement->site->cloud->type->runs_on_sites && (role->milligpus > 0 || role->npus > 0);
}

Buffer site_request_session(Site *site, const Job *job, const Task *task, SessionRole role)
{
    g_autofree char *folder = task_path(task, job_task_folder(job, job->attempt, task->rank));
    Buffer request = link_request(LINK_SESSION, folder);
    message_add_number(&request, REQUEST_ROLE, role);
    if (site->cloud->type->add_detour)
        site->cloud->type->add_detour(
            &(Placement){.site = site, .job = job, .task = task, .task_folder = folder}, &request);
    return request;
}
