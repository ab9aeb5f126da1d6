/* The pod through which the server reaches a cloud's storage. It belongs to a Job that all servers with the
 * same settings share. It ends once none has been connected for a while, and Kubernetes then deletes the Job.
 */
#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/operations.h"

enum {
    /* A Job of that name may be on its way out, and then no pod comes. */
    ASKING_INTERVAL = 2000,
    /* Less than a site waits for its greeting, so that the reason is heard. */
    PATIENCE = 50 * 1000,
};

typedef struct Provision {
    Cluster *cluster;
    Slot *slot;
    json_t *manifest;
    const char *name;
    Lifetime *lifetime; /* its own, which ends before it calls back */
    char *former_pod;   /* the uid of one that was over at the start */
    LinkPodCallback done;
    void *data;
} Provision;

static void clear_provision(void *data)
{
    Provision *provision = data;
    g_clear_pointer(&provision->lifetime, lifetime_end);
    g_clear_pointer(&provision->manifest, json_decref);
    g_clear_pointer(&provision->former_pod, g_free);
}

static void finish(Provision *provision, const GError *error)
{
    g_autoptr(GError) failure = error ? g_error_copy(error) : NULL;
    clear_provision(provision);
    provision->done(provision->data, provision->slot, failure);
}

static void fail(Provision *provision, const char *what, const char *why)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FAILED,
              "the pod that serves the link %s: %s; check the cloud's `storage`, `link_image` and `user`",
              what, why ? why : "Kubernetes gives no reason");
    finish(provision, error);
}

static bool is_over(const Pod *pod)
{
    return pod->phase == POD_ENDED || pod->is_being_deleted;
}

static const Pod *present_pod(const Provision *provision)
{
    const Pod *pod = provision->slot->pod;
    return pod && g_strcmp0(pod->uid, provision->former_pod) != 0 ? pod : NULL;
}

static void look(void *data, const GError *error G_GNUC_UNUSED)
{
    Provision *provision = data;
    Slot *slot = provision->slot;
    const Pod *pod = present_pod(provision);
    const char *obstacle = pod ? slot_obstacle(slot) : slot->obstacle;
    if (obstacle || (pod && is_over(pod))) {
        Cluster *cluster = provision->cluster;
        cluster_delete_job(cluster, cluster->cloud->lifetime, provision->name, pod ? pod->job_uid : NULL,
                           NULL, NULL);
        fail(provision, "cannot start", obstacle ? obstacle : pod->verdict ? pod->verdict : pod->last_word);
    } else if (pod && pod->phase == POD_RUNNING) {
        finish(provision, NULL);
    } else {
        waiters_add(&slot->listeners, provision->lifetime, look, provision);
    }
}

static void ask(void *data);

static void check_answer(void *data, json_t *reply G_GNUC_UNUSED, const GError *error)
{
    Provision *provision = data;
    if (error && !error_is(error, ERROR_CONFLICT))
        finish(provision, error);
    else
        lifetime_after(provision->lifetime, ASKING_INTERVAL, ask, provision);
}

static void ask(void *data)
{
    Provision *provision = data;
    g_autofree char *path = cluster_job_path(provision->cluster, NULL);
    if (!present_pod(provision))
        kube_request(provision->cluster->api, provision->lifetime, "POST", path, provision->manifest,
                     check_answer, provision);
}

static void ask_after_deletion(void *data, json_t *reply G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
    ask(data);
}

static void give_up(void *data)
{
    Provision *provision = data;
    fail(provision, "has not started yet", slot_wait(provision->slot));
}

void link_pod_provide(Cluster *cluster, Lifetime *lifetime, LinkPodCallback done, void *data)
{
    Provision *provision = lifetime_alloc(lifetime, sizeof(Provision));
    json_t *manifest = manifest_of_link(cluster);
    const char *name = json_string_value(json_path(manifest, "metadata", "name", NULL));
    Slot *slot = cluster_slot(cluster, name, 0);
    *provision = (Provision){cluster, slot, manifest, name, lifetime_new(), NULL, done, data};
    lifetime_on_end(lifetime, clear_provision, provision);
    lifetime_after(provision->lifetime, PATIENCE, give_up, provision);
    const Pod *pod = slot->pod;
    if (!pod || is_over(pod))
        slot_forget_remarks(slot);
    if (pod && is_over(pod)) {
        provision->former_pod = g_strdup(pod->uid);
        cluster_delete_job(cluster, provision->lifetime, name, pod->job_uid, ask_after_deletion, provision);
    } else {
        ask(provision);
    }
    look(provision, NULL);
}
