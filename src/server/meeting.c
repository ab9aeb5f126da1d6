/* The file's content holds secrets, so it is never stored: after a restart it is read from the hub's records
 * again. */
#include "server/meeting.h"

#include "wire/record.h"
#include "wire/task.h"

enum {
    RETRY_DELAY = 500,
};

typedef struct Meeting {
    Cloud *cloud;
    const Job *job;
    Lifetime *lifetime;
    Buffer records; /* received, and not yet whole */
    Buffer file;    /* empty until it is known */
} Meeting;

/* The copy for the site of one task. */
typedef struct Invitation {
    Meeting *meeting;
    const Task *task;
} Invitation;

static void read_records(void *data);
static void send_invitation(void *data);

static bool is_over(const Meeting *meeting)
{
    return meeting->job->state >= JOB_RUNNING;
}

static bool needs_invitation(const Meeting *meeting, const Task *task)
{
    bool has_other_files = meeting->cloud->type->task_site || task_is_first_in_pool(meeting->job, task);
    return task->rank > 0 && has_other_files && cloud_pool_of(meeting->cloud, task);
}

/* NULL while the task has yet to get a site of its own. */
static const Site *find_site(const Meeting *meeting, const Task *task)
{
    const Site *site = cloud_site_of(meeting->cloud, meeting->job, task);
    return site && meeting->cloud->type->task_site && !site->is_of_one_task ? NULL : site;
}

static void check_invitation(void *data, const GError *error)
{
    Invitation *invitation = data;
    if (error)
        lifetime_after(invitation->meeting->lifetime, RETRY_DELAY, send_invitation, invitation);
}

static void send_invitation(void *data)
{
    Invitation *invitation = data;
    const Meeting *meeting = invitation->meeting;
    if (is_over(meeting))
        return;
    const Site *site = find_site(meeting, invitation->task);
    if (!site) {
        lifetime_after(meeting->lifetime, RETRY_DELAY, send_invitation, invitation);
        return;
    }
    g_autofree char *path = task_path(invitation->task, job_meeting_file(meeting->job));
    Buffer request = link_request(LINK_WRITE, path);
    message_add_bytes(&request, REQUEST_CONTENT, buffer_bytes(&meeting->file));
    link_do(site->link, meeting->lifetime, &request, check_invitation, invitation);
}

static void invite_all(Meeting *meeting)
{
    JOB_FOREACH_TASK(task, meeting->job) {
        if (!needs_invitation(meeting, task))
            continue;
        Invitation *invitation = lifetime_alloc(meeting->lifetime, sizeof(Invitation));
        *invitation = (Invitation){meeting, task};
        send_invitation(invitation);
    }
}

static void take_records(void *data, Bytes bytes)
{
    Meeting *meeting = data;
    if (meeting->file.size > 0)
        return;
    buffer_append(&meeting->records, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&meeting->records);
    for (Bytes record = {0}; meeting->file.size == 0 && record_take(&rest, &record);) {
        if (message_number(record, RECORD_KIND) == RECORD_MEETING)
            record_append(&meeting->file, record);
    }
    buffer_discard(&meeting->records, meeting->records.size - rest.size);
    if (meeting->file.size > 0)
        invite_all(meeting);
}

static void finish_reading(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Meeting *meeting = data;
    if (error && meeting->file.size == 0)
        lifetime_after(meeting->lifetime, RETRY_DELAY, read_records, meeting);
}

static void read_records(void *data)
{
    Meeting *meeting = data;
    const Job *job = meeting->job;
    const Task *hub = &job->tasks[0];
    const Site *site = find_site(meeting, hub);
    if (!site && !is_over(meeting) && meeting->cloud->type->task_site)
        lifetime_after(meeting->lifetime, RETRY_DELAY, read_records, meeting);
    if (!site || is_over(meeting))
        return;
    buffer_clear(&meeting->records);
    g_autofree char *folder = task_path(hub, job_task_folder(job, job->attempt, hub->rank));
    Buffer request = link_request(LINK_RECORDS, folder);
    message_add_number(&request, REQUEST_FOLLOW, 1);
    link_call(site->link, meeting->lifetime, &request,
              &(LinkHandlers){.data = take_records, .end = finish_reading}, meeting);
}

static void meeting_clear(void *data)
{
    Meeting *meeting = data;
    buffer_clear(&meeting->records);
    buffer_clear(&meeting->file);
}

void meeting_spread(Cloud *cloud, const Job *job, Lifetime *lifetime)
{
    if (job->size == 1 || (job_has_one_pool(job) && !cloud->type->task_site))
        return;
    Meeting *meeting = lifetime_alloc(lifetime, sizeof(Meeting));
    *meeting = (Meeting){.cloud = cloud, .job = job, .lifetime = lifetime};
    lifetime_on_end(lifetime, meeting_clear, meeting);
    read_records(meeting);
}
