#include "cloud/kubernetes/cluster.h"

#include "cloud/kubernetes/names.h"

enum {
    REMARK_LIMIT = 30,
    DELETION_MARGIN = 5000,
    RETIREMENT = 5 * 60 * 1000,
};

/* Slots */

static void clear_remark(void *remark)
{
    g_free(((Remark *)remark)->text);
}

static void slot_free(void *data)
{
    Slot *slot = data;
    g_clear_pointer(&slot->site, site_free);
    g_clear_pointer(&slot->pod, pod_free);
    g_array_unref(slot->remarks);
    g_free(slot->obstacle);
    g_free(slot->started_pod);
    g_free(slot->name);
    g_free(slot);
}

static Slot *find_slot(Cluster *cluster, const char *name)
{
    Slot *slot = g_hash_table_lookup(cluster->slots, name);
    if (slot)
        return slot;
    slot = g_new(Slot, 1);
    *slot = (Slot){cluster, g_strdup(name), .remarks = g_array_new(FALSE, FALSE, sizeof(Remark))};
    g_array_set_clear_func(slot->remarks, clear_remark);
    g_hash_table_insert(cluster->slots, slot->name, slot);
    return slot;
}

/* A Job names a pod by its host name, a dash and a few letters. NULL for another's pod. */
static Slot *find_slot_of_pod(Cluster *cluster, const char *pod_name)
{
    if (!pod_name || !g_str_has_prefix(pod_name, NAME_PREFIX))
        return NULL;
    g_autofree char *name = g_strndup(pod_name, (size_t)(strrchr(pod_name, '-') - pod_name));
    return find_slot(cluster, name);
}

Slot *cluster_slot(Cluster *cluster, const char *job_name, int64_t index)
{
    g_autofree char *name = pod_host_name(job_name, index);
    Slot *slot = find_slot(cluster, name);
    slot->is_wanted = true;
    return slot;
}

Slot *slot_of_task(Cloud *cloud, const Job *job, const Task *task)
{
    g_autofree char *job_name = role_job_name(job, task->role);
    return cluster_slot(kube_cluster_of(cloud), job_name, task->index);
}

static void drop_if_useless(Slot *slot)
{
    if (!slot->is_wanted && (!slot->pod || (slot->pod->is_being_deleted && slot->pod->phase == POD_ENDED)))
        g_hash_table_remove(slot->cluster->slots, slot->name);
}

void slot_forget_remarks(Slot *slot)
{
    g_array_set_size(slot->remarks, 0);
    slot->reported = 0;
    g_clear_pointer(&slot->obstacle, g_free);
}

const char *slot_wait(const Slot *slot)
{
    const Pod *pod = slot->pod;
    if (pod && pod->phase != POD_WAITING)
        return NULL;
    if (pod && pod->wait && !g_str_equal(pod->wait, "ContainerCreating"))
        return pod->wait;
    return slot->remarks->len ? g_array_index(slot->remarks, Remark, slot->remarks->len - 1).text : NULL;
}

const char *slot_obstacle(const Slot *slot)
{
    const Pod *pod = slot->pod;
    if (pod && pod->phase != POD_WAITING)
        return NULL;
    return pod && pod->is_hopeless ? pod->wait : slot->obstacle;
}

int64_t slot_time_left(const Slot *slot)
{
    return slot->pod->deletion_grace + DELETION_MARGIN -
           (g_get_monotonic_time() - slot->deleted_since) / 1000;
}

bool slot_is_overdue(const Slot *slot)
{
    return slot->deleted_since && slot_time_left(slot) <= 0;
}

static void end_retirement(void *data)
{
    Slot *slot = data;
    if (g_queue_is_empty(&slot->listeners.queue))
        g_hash_table_remove(slot->cluster->slots, slot->name);
    else
        lifetime_after(slot->cluster->cloud->lifetime, RETIREMENT, end_retirement, slot);
}

void slot_retire(Slot *slot)
{
    if (slot->site)
        site_close(slot->site);
    if (!slot->is_retired)
        lifetime_after(slot->cluster->cloud->lifetime, RETIREMENT, end_retirement, slot);
    slot->is_retired = true;
}

/* Pods */

static void delete_stray(const Slot *slot, const Pod *pod)
{
    g_autofree char *job_name = g_strndup(slot->name, (size_t)(strrchr(slot->name, '-') - slot->name));
    cluster_delete_job(slot->cluster, slot->cluster->cloud->lifetime, job_name, pod->job_uid, NULL, NULL);
}

/* A task has one pod, and whatever Kubernetes puts in its place finds the task claimed. */
static bool takes_the_place(const Slot *slot, const Pod *pod)
{
    const Pod *held = slot->pod;
    if (!held || g_str_equal(held->uid, pod->uid))
        return true;
    return pod->is_link && pod->phase != POD_ENDED && !pod->is_being_deleted;
}

static void note_times(Slot *slot)
{
    int64_t now = g_get_monotonic_time();
    if (!slot->pod->is_being_deleted || !slot->deleted_since)
        slot->deleted_since = slot->pod->is_being_deleted ? now : 0;
    if (!slot->pod->fits_no_node || !slot->unfit_since)
        slot->unfit_since = slot->pod->fits_no_node ? now : 0;
}

/* An event tells of a start at once, and the pod's status up to a second later. */
static void anticipate_start(Slot *slot)
{
    if (slot->pod->phase == POD_WAITING && g_strcmp0(slot->pod->uid, slot->started_pod) == 0)
        slot->pod->phase = POD_RUNNING;
}

static void announce(Slot *slot)
{
    anticipate_start(slot);
    if (slot->site && slot->pod->phase == POD_ENDED)
        site_close(slot->site);
    waiters_release(&slot->listeners, NULL);
    drop_if_useless(slot);
}

/* A pod that has ended is deleted sooner or later, which says nothing of why it ended. */
static bool is_settled(const Slot *slot, const Pod *pod)
{
    return slot->is_wanted && slot->pod && slot->pod->phase == POD_ENDED && !pod->is_link;
}

static bool is_stray(const Slot *slot, const Pod *pod)
{
    return slot->is_retired && !pod->is_being_deleted &&
           (!slot->pod || g_strcmp0(slot->pod->job_uid, pod->job_uid) != 0);
}

static void take_pod(void *cluster, json_t *object, bool is_deleted)
{
    g_autoptr(Pod) pod = pod_read(object, is_deleted);
    Slot *slot = pod ? find_slot_of_pod(cluster, pod->name) : NULL;
    if (slot && is_stray(slot, pod))
        delete_stray(slot, pod);
    if (!slot || !takes_the_place(slot, pod))
        return;
    slot->is_unlisted = false;
    if (is_settled(slot, pod))
        return;
    g_clear_pointer(&slot->pod, pod_free);
    slot->pod = g_steal_pointer(&pod);
    note_times(slot);
    announce(slot);
}

static void begin_pod_list(void *data)
{
    const Cluster *cluster = data;
    g_autoptr(GList) slots = g_hash_table_get_values(cluster->slots);
    for (const GList *item = slots; item; item = item->next) {
        Slot *slot = item->data;
        slot->is_unlisted = slot->pod != NULL;
    }
}

static void end_pod_list(void *data)
{
    Cluster *cluster = data;
    g_autoptr(GList) slots = g_hash_table_get_values(cluster->slots);
    for (const GList *item = slots; item; item = item->next) {
        Slot *slot = item->data;
        if (!slot->is_unlisted)
            continue;
        slot->pod->phase = POD_ENDED;
        slot->pod->is_being_deleted = true;
        announce(slot);
    }
    cluster->has_pods = true;
    waiters_release(&cluster->listing, NULL);
}

static void note_trouble(void *data, const GError *error)
{
    Cluster *cluster = data;
    g_free(cluster->trouble);
    cluster->trouble = error ? g_strdup(error->message) : NULL;
    if (!error || cluster->has_pods)
        return;
    g_autoptr(GError) failure = g_error_copy(error);
    g_clear_pointer(&cluster->watches, lifetime_end);
    waiters_release(&cluster->listing, failure);
}

/* Events */

/* Of those about a Job, only the failure to make a pod says something that the pods do not. */
static Slot *find_slot_of_event(Cluster *cluster, const json_t *event)
{
    const json_t *subject = json_object_get(event, "involvedObject");
    const char *name = json_get_text(subject, "name");
    if (g_strcmp0(json_get_text(subject, "kind"), "Pod") == 0)
        return find_slot_of_pod(cluster, name);
    const char *reason = json_get_text(event, "reason");
    bool matters =
        reason && g_strv_contains((const char *[]){"FailedCreate", "Suspended", "Resumed", NULL}, reason);
    if (!matters || !name || !g_str_has_prefix(name, NAME_PREFIX))
        return NULL;
    g_autofree char *first = pod_host_name(name, 0);
    return find_slot(cluster, first);
}

static bool has_remark(const Slot *slot, const char *text)
{
    for (guint index = 0; index < slot->remarks->len; index++) {
        if (g_str_equal(g_array_index(slot->remarks, Remark, index).text, text))
            return true;
    }
    return false;
}

/* A new link brings the runner again. */
static void replace_missing_runner(const Cluster *cluster, const char *remark)
{
    Site *site = cloud_ready_site(cluster->cloud);
    g_autofree char *sign = g_strdup_printf("configmap \"%s\" not found", cluster->runner_map);
    if (site->ready && strstr(remark, sign))
        link_fail(site->link, "the runner's ConfigMap was deleted");
}

static void add_remark(Slot *slot, const json_t *event)
{
    g_autofree char *text = event_describe(event);
    if (slot->remarks->len == REMARK_LIMIT || has_remark(slot, text))
        return;
    replace_missing_runner(slot->cluster, text);
    if (!slot->obstacle && event_is_hopeless(event))
        slot->obstacle = g_strdup(text);
    Remark remark = {g_steal_pointer(&text), g_strcmp0(json_get_text(event, "type"), "Warning") == 0};
    g_array_append_val(slot->remarks, remark);
    /* An earlier server may have reported what the first listing has. */
    if (!slot->cluster->has_events)
        slot->reported = slot->remarks->len;
    waiters_release(&slot->listeners, NULL);
}

static void note_start(Slot *slot, const char *uid)
{
    g_free(slot->started_pod);
    slot->started_pod = g_strdup(uid);
    if (slot->pod && slot->pod->phase == POD_WAITING)
        announce(slot);
}

static void take_event(void *cluster, json_t *event, bool is_deleted)
{
    Slot *slot = find_slot_of_event(cluster, event);
    if (!slot)
        return;
    if (is_deleted) {
        drop_if_useless(slot);
        return;
    }
    add_remark(slot, event);
    if (event_started_pod(event))
        note_start(slot, event_started_pod(event));
}

static void watch_pods(Cluster *cluster)
{
    static const KubeWatchHandlers handlers = {begin_pod_list, end_pod_list, take_pod, note_trouble};
    g_autofree char *path = cluster_path(cluster, "pods?labelSelector=" MANAGER_LABEL "%3D" MANAGER);
    kube_watch(cluster->api, cluster->watches, path, &handlers, cluster);
}

static void end_event_list(void *data)
{
    Cluster *cluster = data;
    if (!cluster->has_events)
        watch_pods(cluster);
    cluster->has_events = true;
}

static void note_event_trouble(void *data, const GError *error)
{
    if (!((Cluster *)data)->has_events)
        note_trouble(data, error);
}

void cluster_follow(Cluster *cluster, Lifetime *lifetime, DoneCallback done, void *data)
{
    static const KubeWatchHandlers handlers = {NULL, end_event_list, take_event, note_event_trouble};
    if (cluster->has_pods) {
        done(data, NULL);
        return;
    }
    waiters_add(&cluster->listing, lifetime, done, data);
    if (cluster->watches)
        return;
    cluster->watches = lifetime_new();
    cluster->has_events = false;
    g_autofree char *path = cluster_path(cluster, "events");
    kube_watch(cluster->api, cluster->watches, path, &handlers, cluster);
}

/* The cluster */

char *cluster_path(const Cluster *cluster, const char *rest)
{
    return g_strconcat("/api/v1/namespaces/", cluster->namespace, "/", rest, NULL);
}

char *cluster_job_path(const Cluster *cluster, const char *name)
{
    return g_strconcat("/apis/batch/v1/namespaces/", cluster->namespace, "/jobs", name ? "/" : NULL, name,
                       NULL);
}

void cluster_delete_job(Cluster *cluster, Lifetime *lifetime, const char *name, const char *uid,
                        KubeReplyCallback done, void *data)
{
    g_autofree char *path = cluster_job_path(cluster, name);
    g_autoptr(json_t) options =
        json_pack("{ss s{ss*}}", "propagationPolicy", "Background", "preconditions", "uid", uid);
    kube_request(cluster->api, lifetime, "DELETE", path, options, done, data);
}

static void cluster_free(Cluster *cluster)
{
    g_clear_pointer(&cluster->watches, lifetime_end);
    g_hash_table_unref(cluster->slots);
    kube_api_free(cluster->api);
    g_free(cluster->namespace);
    g_free(cluster->runner_map);
    g_free(cluster->trouble);
    g_free(cluster);
}

void kubernetes_clear(Cloud *cloud)
{
    if (cloud->state)
        cluster_free(cloud->state);
}

Cluster *kube_cluster_of(Cloud *cloud)
{
    if (!cloud->state) {
        const KubernetesCluster *config = &cloud->config->cluster;
        Cluster *cluster = g_new(Cluster, 1);
        *cluster = (Cluster){cloud, config, kube_api_new(config->kubeconfig),
                             .slots = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, slot_free)};
        cloud->state = cluster;
    }
    return cloud->state;
}
