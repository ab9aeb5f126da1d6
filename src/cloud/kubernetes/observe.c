/* Follows a task's pod, for as long as its records show no end. */
#include "base/units.h"
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/names.h"
#include "cloud/kubernetes/operations.h"
#include "wire/pod.h"

enum {
    /* Time for an autoscaler to add a node. */
    DEFAULT_UNSCHEDULABLE_WAIT = 15 * 60 * 1000,
    FIRST_INQUIRY_DELAY = 2000,
    LAST_INQUIRY_DELAY = 30 * 1000,
    /* The events of a large gang's pods are all alike. */
    REPORTING_TASK_LIMIT = 8,
};

typedef struct Observer {
    const Placement *placement;
    Cluster *cluster;
    Slot *slot;
    Lifetime *turn; /* of what it waits for now */
    ObserveCallback gone;
    void *data;
    int64_t inquiry_delay;
    bool has_adopted;
} Observer;

static void look(void *data, const GError *failure);

static void end_turn(void *data)
{
    g_clear_pointer(&((Observer *)data)->turn, lifetime_end);
}

static void begin_turn(Observer *observer)
{
    end_turn(observer);
    observer->turn = lifetime_new();
}

static void look_now(void *observer)
{
    look(observer, NULL);
}

static bool is_claimed(const Observer *observer)
{
    return observer->placement->task->record_offset > 0;
}

/* If the task was never claimed, it now cannot be. Its release finds the cause. */
static void conclude(void *data)
{
    Observer *observer = data;
    end_turn(observer);
    observer->gone(observer->data, is_claimed(observer) ? "its pod is gone" : NULL, NULL);
}

static void report_remarks(const Observer *observer)
{
    const Placement *placement = observer->placement;
    Slot *slot = observer->slot;
    while (slot->reported < slot->remarks->len && placement->task->rank < REPORTING_TASK_LIMIT) {
        const Remark *remark = &g_array_index(slot->remarks, Remark, slot->reported++);
        bool is_wait = remark->is_warning && placement->job->state == JOB_PENDING;
        g_autofree char *text = g_strconcat("Kubernetes: ", remark->text, NULL);
        g_autofree char *named = is_wait ? task_say(placement->job, placement->task, text) : NULL;
        placement_report(placement, is_wait ? EVENT_WAITING : EVENT_NOTICE,
                         json_pack("{ss}", "text", is_wait ? named : text));
    }
}

/* No pod yet, or none any more. The watch may be behind, so the cluster is asked. A pod that it has is left
 * for the watch to tell of: a list that began before it was made would take it for deleted. */

static void await_pod(Observer *observer);

static bool job_has_ended(const json_t *job)
{
    size_t index = 0;
    const json_t *condition = NULL;
    json_array_foreach(json_path(job, "status", "conditions", NULL), index, condition) {
        const char *type = json_get_text(condition, "type");
        if (g_strcmp0(type, "Failed") == 0 || g_strcmp0(type, "Complete") == 0)
            return true;
    }
    return false;
}

static void take_job(void *data, json_t *job, const GError *error)
{
    Observer *observer = data;
    const Placement *placement = observer->placement;
    const char *failed = json_string_value(json_path(job, "status", "failedIndexes", NULL));
    if (error_is(error, ERROR_NOT_FOUND) || job_has_ended(job) ||
        (failed && *failed && placement->task->index == 0))
        conclude(observer);
    else
        await_pod(observer);
}

static void take_pods(void *data, json_t *list, const GError *error)
{
    Observer *observer = data;
    const json_t *pod = json_array_get(json_object_get(list, "items"), 0);
    g_autofree char *name = role_job_name(observer->placement->job, observer->placement->task->role);
    g_autofree char *path = cluster_job_path(observer->cluster, name);
    if (pod || error)
        await_pod(observer);
    else if (is_claimed(observer))
        conclude(observer);
    else
        kube_request(observer->cluster->api, observer->turn, "GET", path, NULL, take_job, observer);
}

static void inquire(void *data)
{
    Observer *observer = data;
    const Placement *placement = observer->placement;
    observer->inquiry_delay = CLAMP(2 * observer->inquiry_delay, FIRST_INQUIRY_DELAY, LAST_INQUIRY_DELAY);
    g_autofree char *name = role_job_name(placement->job, placement->task->role);
    g_autofree char *query = g_strdup_printf("pods?labelSelector=batch.kubernetes.io/job-name%%3D%s,"
                                             "batch.kubernetes.io/job-completion-index%%3D%d",
                                             name, (int)placement->task->index);
    g_autofree char *path = cluster_path(observer->cluster, query);
    kube_request(observer->cluster->api, observer->turn, "GET", path, NULL, take_pods, observer);
}

static void await_pod(Observer *observer)
{
    begin_turn(observer);
    waiters_add(&observer->slot->listeners, observer->turn, look, observer);
    lifetime_after(observer->turn, observer->inquiry_delay, inquire, observer);
}

/* A pod */

static void give_up(const Observer *observer, const char *what, const char *why)
{
    g_autofree char *text = g_strdup_printf("%s: %s", what, why);
    placement_report(observer->placement, EVENT_ENDED, job_ending_new(ENDING_START_FAILED, text));
}

/* False if the pod left none. */
static bool report_result(const Observer *observer)
{
    const char *word = observer->slot->pod->last_word;
    if (!word || !g_str_has_prefix(word, POD_RESULT_PREFIX))
        return false;
    AUTO_BUFFER record = {0};
    for (const char *pair = word + strlen(POD_RESULT_PREFIX);
         g_ascii_isxdigit(pair[0]) && g_ascii_isxdigit(pair[1]); pair += 2)
        buffer_append(
            &record,
            &(uint8_t){(uint8_t)(16 * g_ascii_xdigit_value(pair[0]) + g_ascii_xdigit_value(pair[1]))}, 1);
    JobEvent event;
    if (!job_event_from_record(buffer_bytes(&record), &event))
        return false;
    g_autoptr(json_t) data = event.data;
    if (event.type == EVENT_ENDED)
        observer->placement->report(observer->placement->data, &event);
    return event.type == EVENT_ENDED;
}

/* The end record of a runner that exited by itself may still be on its way through NFS. */
static void follow_ended(Observer *observer)
{
    int64_t wait = observer->cluster->cloud->config->vanish_wait;
    if (observer->cluster->config->storage && observer->slot->pod->exit_code == 0)
        lifetime_after(observer->turn, wait == SPEC_UNSET ? DEFAULT_VANISH_WAIT : wait, conclude, observer);
    else if (!report_result(observer))
        conclude(observer);
}

/* False if it has given up. */
static bool bear_with_misfit(Observer *observer)
{
    int64_t wait = observer->cluster->config->unschedulable_wait;
    if (!observer->slot->unfit_since || wait == 0)
        return true;
    wait = wait == SPEC_UNSET ? DEFAULT_UNSCHEDULABLE_WAIT : wait;
    int64_t left = wait - (g_get_monotonic_time() - observer->slot->unfit_since) / 1000;
    g_autofree char *time = duration_format(wait);
    g_autofree char *what = g_strdup_printf("for %s no node could take its pod, even an empty one", time);
    if (left > 0)
        lifetime_after(observer->turn, left, look_now, observer);
    else
        give_up(observer, what, observer->slot->pod->wait);
    return left > 0;
}

static void follow_living(Observer *observer)
{
    Slot *slot = observer->slot;
    if (slot_is_overdue(slot)) {
        conclude(observer);
        return;
    }
    if (slot->deleted_since)
        lifetime_after(observer->turn, slot_time_left(slot) + 1, look_now, observer);
    if (bear_with_misfit(observer))
        waiters_add(&slot->listeners, observer->turn, look, observer);
}

static void look_unless_failed(void *data, const GError *error)
{
    Observer *observer = data;
    if (error)
        observer->gone(observer->data, NULL, error);
    else
        look(observer, NULL);
}

static void look(void *data, const GError *failure G_GNUC_UNUSED)
{
    Observer *observer = data;
    const Placement *placement = observer->placement;
    const Pod *pod = observer->slot->pod;
    begin_turn(observer);
    if (pod && !placement->job->scheduler_id && placement->task->rank == 0 && !observer->has_adopted) {
        observer->has_adopted = true;
        kubernetes_adopt(placement, pod->job_uid, observer->turn, look_unless_failed, observer);
        return;
    }
    report_remarks(observer);
    g_autoptr(GError) error = NULL;
    if (cloud_site_of(placement->site->cloud, placement->job, placement->task) != placement->site) {
        error_set(&error, ERROR_BUSY, "its pod has started or ended");
        observer->gone(observer->data, NULL, error);
    } else if (slot_obstacle(observer->slot) && !is_claimed(observer)) {
        give_up(observer, "its pod cannot start", slot_obstacle(observer->slot));
    } else if (!pod) {
        await_pod(observer);
    } else if (pod->phase == POD_ENDED) {
        follow_ended(observer);
    } else {
        follow_living(observer);
    }
}

/* A pod with neither plan nor claim of a task that has begun is a new one, and would only wait. */
static void look_unless_replaced(void *data, Bytes reply, const GError *error)
{
    Observer *observer = data;
    const char *text =
        "its pod was replaced while the server was not looking, as when a queue suspends a Job";
    if (message_number(reply, REPLY_RELEASED) && !message_number(reply, REPLY_CLAIMED))
        placement_report(observer->placement, EVENT_ENDED, job_ending_new(ENDING_PREEMPTED, text));
    else
        look_unless_failed(observer, error);
}

void kubernetes_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data)
{
    Cloud *cloud = placement->site->cloud;
    const Task *task = placement->task;
    Observer *observer = lifetime_alloc(lifetime, sizeof(Observer));
    *observer = (Observer){placement, kube_cluster_of(cloud), slot_of_task(cloud, placement->job, task),
                           .gone = gone, .data = data};
    /* One task of a role is enough to notice that its Job is gone. */
    if (!is_claimed(observer))
        observer->inquiry_delay =
            task->index == 0 ? FIRST_INQUIRY_DELAY
                             : LAST_INQUIRY_DELAY * (1 + task->role->replicas / REPORTING_TASK_LIMIT);
    lifetime_on_end(lifetime, end_turn, observer);
    if (placement->site->is_of_one_task && is_claimed(observer)) {
        Buffer request = link_request(LINK_RECALL_ENGINE, placement->task_folder);
        link_ask(placement->site->link, lifetime, &request, look_unless_replaced, observer);
    } else {
        site_prepare(placement->site, lifetime, look_unless_failed, observer);
    }
}

char *kubernetes_explain_wait(const Placement *placement)
{
    Cloud *cloud = placement->site->cloud;
    const Cluster *cluster = kube_cluster_of(cloud);
    if (cluster->trouble)
        return g_strdup_printf("%s is unreachable: %s", cloud->config->name, cluster->trouble);
    JOB_FOREACH_TASK(task, placement->job) {
        const char *wait =
            task->state == JOB_PENDING ? slot_wait(slot_of_task(cloud, placement->job, task)) : NULL;
        g_autofree char *text = wait ? g_strconcat("Kubernetes: ", wait, NULL) : NULL;
        if (text)
            return task_say(placement->job, task, text);
    }
    return NULL;
}
