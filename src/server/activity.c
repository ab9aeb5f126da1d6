#include "server/activity.h"

#include "server/curves_query.h"
#include "server/live_job.h"
#include "server/task_choice.h"
#include "server/view.h"

enum {
    JOB_LIMIT = 1000,
    TASK_LIMIT = 10000, /* over all jobs */
    CURVE_LIMIT = 32,   /* of each job */
    PATIENCE = 2000,    /* milliseconds, for when the workers are busy with other things */
};

typedef struct Gathering {
    Call *call;
    ActivityCallback done;
    json_t *activity;
    Lifetime *lifetime; /* of the questions */
    size_t unanswered;
    int64_t task_room;
} Gathering;

typedef struct Inquiry {
    Gathering *gathering;
    json_t *view;
    int64_t attempt;
} Inquiry;

static void add_unknowns(json_t *view)
{
    for (UsageKind kind = 0; kind < USAGE_KIND_COUNT; kind++)
        json_object_set_new(view, usage_names[kind], json_null());
    json_object_set_new(view, "loss", json_null());
}

static json_t *view_task(const Task *task)
{
    g_autofree char *name = task_name(task);
    json_t *view = json_pack("{sI so ss so}", "rank", (json_int_t)task->rank, "name", json_from_bytes(name),
                             "state", job_state_name(task->state), "host", json_from_bytes(task->host));
    add_unknowns(view);
    return view;
}

static json_t *view_unmeasured(Gathering *gathering, const Job *job)
{
    json_t *view =
        json_pack("{sI so ss so sI sI so sb}", "id", (json_int_t)job->id, "name", json_from_bytes(job->name),
                  "state", job_state_name(job->state), "cloud", json_from_bytes(job->cloud), "attempt",
                  (json_int_t)MAX(job->attempt, 1), "size", (json_int_t)job->size, "started_at",
                  view_time(job->started_at), "behind", job_is_active(job));
    add_unknowns(view);
    json_object_set_new(view, "curves", json_array());
    json_t *tasks = json_array();
    for (int64_t rank = 0; job_is_active(job) && rank < job->size && gathering->task_room > 0; rank++) {
        json_array_append_new(tasks, view_task(&job->tasks[rank]));
        gathering->task_room--;
    }
    json_object_set_new(view, "tasks", tasks);
    return view;
}

static json_t *view_latest(const Series *series)
{
    if (!series)
        return json_null();
    return json_pack("{so so so}", "name", json_from_bytes(series->name), "value",
                     view_value(curve_last(series->curve)), "step",
                     view_value(curve_last_step(series->curve)));
}

/* A job has the sum of its tasks' figures, but their mean use of GPUs. */
static void add_usage(const Inquiry *inquiry, const Curves *curves, UsageKind kind)
{
    double sum = 0;
    int count = 0;
    size_t rank = 0;
    json_t *task = NULL;
    json_array_foreach(json_object_get(inquiry->view, "tasks"), rank, task) {
        const Series *series = curves_usage(curves, (int64_t)rank, kind);
        JobState state = JOB_QUEUED;
        if (!series || series->attempt != inquiry->attempt ||
            !job_state_parse(json_get_text(task, "state"), &state) || job_state_is_final(state))
            continue;
        json_object_set_new(task, usage_names[kind], view_value(curve_last(series->curve)));
        sum += curve_last(series->curve);
        count++;
    }
    if (count > 0)
        json_object_set_new(inquiry->view, usage_names[kind],
                            view_value(kind == USAGE_GPU ? sum / count : sum));
}

/* Real curves go before values that were printed once, which are mostly settings. */
static int compare_once_last(const void *first, const void *second)
{
    return (curve_count((*(const Series *const *)first)->curve) == 1) -
           (curve_count((*(const Series *const *)second)->curve) == 1);
}

static void add_curves(json_t *view, const Curves *curves)
{
    const Series *loss = curves_find_loss(curves, 0, 0);
    json_object_set_new(view, "loss", view_latest(loss));
    size_t rank = 0;
    json_t *task = NULL;
    json_array_foreach(json_object_get(view, "tasks"), rank, task)
        json_object_set_new(task, "loss", view_latest(curves_find_loss(curves, (int64_t)rank, 1)));

    g_autoptr(GPtrArray) all = curves_select(curves, &(Selection){0});
    g_ptr_array_sort(all, compare_once_last);
    if (loss && g_ptr_array_remove(all, (void *)loss))
        g_ptr_array_insert(all, 0, (void *)loss);
    for (guint index = 0; index < all->len && index < CURVE_LIMIT; index++)
        json_array_append_new(json_object_get(view, "curves"), view_latest(all->pdata[index]));
}

static void end_questions(Gathering *gathering)
{
    g_clear_pointer(&gathering->lifetime, lifetime_end);
}

static void finish(void *data)
{
    Gathering *gathering = data;
    end_questions(gathering);
    gathering->done(gathering->call, gathering->activity);
}

/* From the middle of a log, a loss would be an old one. */
static void take_curves(void *data, const Curves *curves, const GError *error)
{
    Inquiry *inquiry = data;
    for (UsageKind kind = 0; curves && kind < USAGE_KIND_COUNT; kind++)
        add_usage(inquiry, curves, kind);
    if (!error) {
        add_curves(inquiry->view, curves);
        json_object_set_new(inquiry->view, "behind", json_false());
    }
    if (--inquiry->gathering->unanswered == 0)
        finish(inquiry->gathering);
}

static int compare_active_first(const void *first, const void *second)
{
    const Job *one = *(const Job *const *)first;
    const Job *other = *(const Job *const *)second;
    int order = job_is_active(other) - job_is_active(one);
    return order ? order : COMPARE(one->id, other->id);
}

/* Copies of all that can be among the first. */
static GPtrArray *read_dormant(const Call *call)
{
    GPtrArray *jobs = backlog_list(call->server->jobs->backlog, call->owner, JOB_LIMIT);
    for (guint index = 0; index < jobs->len; index++)
        jobs->pdata[index] = dormant_job_read(jobs->pdata[index]);
    g_ptr_array_set_free_func(jobs, (GDestroyNotify)job_free);
    return jobs;
}

static GPtrArray *list_unfinished(const Call *call, GPtrArray *dormant)
{
    GPtrArray *found = jobs_list_awake(call->server->jobs, call->owner, JOB_QUEUED, JOB_STOPPING);
    g_ptr_array_extend(found, dormant, NULL, NULL);
    g_ptr_array_sort(found, compare_active_first);
    return found;
}

static void add_job(Gathering *gathering, const Job *job)
{
    json_t *view = view_unmeasured(gathering, job);
    json_array_append_new(json_object_get(gathering->activity, "jobs"), view);
    if (!job_is_active(job))
        return;
    Inquiry *inquiry = lifetime_alloc(gathering->lifetime, sizeof(Inquiry));
    *inquiry = (Inquiry){gathering, view, job->attempt};
    gathering->unanswered++;
    curves_glance(gathering->call->server, job, gathering->lifetime, take_curves, inquiry);
}

static void gathering_clear(void *data)
{
    end_questions(data);
    json_decref(((Gathering *)data)->activity);
}

void activity_gather(Call *call, ActivityCallback done)
{
    g_autoptr(GError) error = NULL;
    if (!jobs_check_ready(call->server->jobs, &error)) {
        call_fail(call, error);
        return;
    }
    g_autoptr(GPtrArray) dormant = read_dormant(call);
    g_autoptr(GPtrArray) jobs = list_unfinished(call, dormant);
    guint shown = MIN(jobs->len, JOB_LIMIT);
    json_int_t omitted = jobs_count(call->server->jobs, call->owner, JOB_QUEUED, JOB_STOPPING) - shown;
    Gathering *gathering = lifetime_alloc(call->lifetime, sizeof(Gathering));
    *gathering = (Gathering){
        .call = call,
        .done = done,
        .activity = json_pack("{s[] sI}", "jobs", "omitted", omitted),
        .lifetime = lifetime_new(),
        .task_room = TASK_LIMIT,
    };
    lifetime_on_end(call->lifetime, gathering_clear, gathering);
    for (guint index = 0; index < shown; index++)
        add_job(gathering, jobs->pdata[index]);
    lifetime_after(gathering->lifetime, gathering->unanswered ? PATIENCE : 0, finish, gathering);
}
