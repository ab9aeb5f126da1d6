/* Between the jobs and their clouds' queues. */
#include "base/hash.h"
#include "cloud/framework/allocation.h"
#include "server/duty.h"
#include "server/queues/sharing.h"

enum {
    TOKEN_DIGITS = 24,
    SECRET_DIGITS = 32,
};

/* What a queue has decided. It is acted on afterwards, since that changes the queue. */
typedef struct Ruling {
    int64_t id;
    Seat *seats; /* NULL for a job that is to make way */
} Ruling;

void scheduling_put(const LiveJob *live)
{
    const Job *job = live->job;
    g_auto(Need) need = cloud_need(live->cloud, job);
    g_autofree Seat *seats = job_is_active(job) ? g_new(Seat, job->size) : NULL;
    Seat *next = seats;
    JOB_FOREACH_TASK(task, job) {
        if (seats && !job_state_is_final(task->state))
            *next++ = (Seat){.pool = task_seat(task), .devices = (DeviceSet)task->devices};
    }
    Terms terms = sharing_terms(live->jobs->server->sharing, job);
    queue_put(live->cloud->queue, &terms, need, seats);
    cloud_note_job(live->cloud, job->id, true);
}

static void note_admission(void *rulings, int64_t id, const Seat *seats, size_t count)
{
    Ruling ruling = {id, g_memdup2(seats, count * sizeof(Seat))};
    g_array_append_val(rulings, ruling);
}

static void note_preemption(void *rulings, int64_t id)
{
    Ruling ruling = {id, NULL};
    g_array_append_val(rulings, ruling);
}

static json_t *place_task(const Cloud *cloud, int64_t rank, const Seat *seat)
{
    g_autofree char *token = random_token(TOKEN_DIGITS);
    json_t *task = cloud_place_task(cloud, seat);
    json_object_update_new(task, json_pack("{sI ss}", "rank", (json_int_t)rank, "token", token));
    return task;
}

static void dispatch(LiveJob *live, const Seat *seats)
{
    json_t *tasks = json_array();
    for (int64_t rank = 0; rank < live->job->size; rank++)
        json_array_append_new(tasks, place_task(live->cloud, rank, &seats[rank]));
    bool has_secret = live->job->type || live->job->is_notebook || live->job->size > 1;
    g_autofree char *secret = has_secret ? random_token(SECRET_DIGITS) : NULL;
    live_job_report(live, EVENT_DISPATCHED,
                    json_pack("{sI so ss*}", "attempt", (json_int_t)live->job->attempt + 1, "tasks", tasks,
                              "secret", secret));
    duty_begin_attempt(live, NULL);
}

void jobs_schedule(Jobs *jobs)
{
    if (!jobs->ready)
        return;
    g_autoptr(GArray) rulings = g_array_new(false, false, sizeof(Ruling));
    QueueListener listener = {note_admission, note_preemption, rulings};
    int64_t now = g_get_real_time() / 1000;
    for (guint index = 0; index < jobs->server->clouds->len; index++) {
        const Cloud *cloud = jobs->server->clouds->pdata[index];
        queue_schedule(cloud->queue, now, &listener);
    }
    for (const GList *item = jobs->frameworks.head; item; item = item->next) {
        LiveJob *framework = item->data;
        if (!allocation_is_ready(framework->allocation))
            continue;
        tenancy_refuse_misfits(framework);
        queue_schedule(framework->allocation->queue, now, &listener);
    }
    for (guint index = 0; index < rulings->len; index++) {
        const Ruling *ruling = &g_array_index(rulings, Ruling, index);
        LiveJob *live = live_job_wake(jobs, ruling->id);
        if (ruling->seats)
            dispatch(live, ruling->seats);
        else if (live->job->state < JOB_STOPPING)
            live_job_report(live, EVENT_PREEMPTED, json_object());
        g_free(ruling->seats);
    }
}

int64_t jobs_estimate_start(const Jobs *jobs, int64_t id)
{
    const LiveJob *live = live_job_find(jobs, id);
    const DormantJob *dormant = backlog_find(jobs->backlog, id);
    const Cloud *cloud = dormant ? dormant->cloud : live ? live->cloud : NULL;
    if (!cloud || (live && live->framework && !allocation_is_ready(cloud)))
        return 0;
    int64_t start = queue_forecast(cloud->queue, id, g_get_real_time() / 1000);
    return start < INT64_MAX / 1000 ? start * 1000 : 0;
}
