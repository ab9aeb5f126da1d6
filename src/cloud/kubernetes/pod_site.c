/* The ways into a running pod. */
#include "cloud/kubernetes/names.h"
#include "cloud/kubernetes/operations.h"

typedef struct Entry {
    Site *site;
    SiteOpened opened;
} Entry;

static void take_descriptor(void *data, int descriptor, const GError *error)
{
    const Entry *entry = data;
    entry->opened(entry->site, descriptor, error);
}

static void explain_loss(void *data, const GError *error)
{
    if (error)
        link_fail(((Entry *)data)->site->link, error->message);
}

static bool can_be_entered(const Slot *slot)
{
    return slot->pod && slot->pod->phase == POD_RUNNING && !slot->is_released && !slot_is_overdue(slot);
}

void pod_open_link(const Slot *slot, Site *site, Lifetime *lifetime, SiteOpened opened)
{
    const Cluster *cluster = slot->cluster;
    if (!can_be_entered(slot)) {
        g_autoptr(GError) error = NULL;
        error_set(&error, ERROR_UNREACHABLE, "its pod has ended");
        opened(site, -1, error);
        return;
    }
    Entry *entry = lifetime_alloc(lifetime, sizeof(Entry));
    *entry = (Entry){site, opened};
    g_autofree char *pod = g_strconcat("pods/", slot->pod->name, NULL);
    g_autofree char *path = cluster_path(cluster, pod);
    const char *shared[] = {RUNNER_PATH, "serve", "--shared", NULL};
    const char *own[] = {RUNNER_PATH, "serve", "--cgroup", "none", NULL};
    kube_exec(cluster->api, lifetime, path, site->is_of_one_task ? own : shared, take_descriptor,
              explain_loss, entry);
}

Site *kubernetes_task_site(Cloud *cloud, const Job *job, const Task *task)
{
    if (job_state_is_final(task->state))
        return NULL;
    Slot *slot = slot_of_task(cloud, job, task);
    bool is_called_off = job_is_halting(job) && task->record_offset == 0;
    if (!can_be_entered(slot) || is_called_off)
        return NULL;
    if (!slot->site) {
        slot->site = site_new(cloud, slot->name, NULL);
        slot->site->is_of_one_task = true;
    }
    return slot->site;
}
