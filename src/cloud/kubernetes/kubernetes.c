/* A namespace of a Kubernetes cluster. A role is an Indexed Job, and a task one of its pods, whose first
 * process is the runner.
 *
 * With `storage`, all pods share a claim. The cloud's site is a small pod that has it too, and as on Slurm
 * all news of a task comes from its folder. Without, the cloud's site is this machine, and each pod is a site
 * of its own while it runs. */
#include "cloud/kubernetes/operations.h"

static bool has_storage(const CloudConfig *config)
{
    return config->cluster.storage != NULL;
}

/* A namespace's Role shows no nodes. */
static void survey(Cloud *cloud, Lifetime *lifetime G_GNUC_UNUSED, SurveyCallback done, void *data)
{
    const Cluster *cluster = kube_cluster_of(cloud);
    g_autoptr(GError) error = NULL;
    if (cluster->trouble)
        error_set(&error, ERROR_FAILED, "%s", cluster->trouble);
    done(data, NULL, 0, error);
}

static char *running_image(Cloud *cloud, const Job *job, const Task *task)
{
    const Pod *pod = slot_of_task(cloud, job, task)->pod;
    return pod ? g_strdup(pod->image) : NULL;
}

// clang-format off
#define COMMON_MEMBERS \
    .name = "kubernetes", \
    .scheduler = "Kubernetes", \
    .is_container_service = true, \
    .open_link = kubernetes_open_link, \
    .check_job = kubernetes_check_job, \
    .survey = survey, \
    .list_nodes = kubernetes_list_nodes, \
    .node_of = kubernetes_node_of, \
    .start_gang = kubernetes_start, \
    .describe_gang = kubernetes_describe, \
    .observe = kubernetes_observe, \
    .signal = kubernetes_signal, \
    .release = kubernetes_release, \
    .running_image = running_image, \
    .explain_wait = kubernetes_explain_wait, \
    .clear = kubernetes_clear
// clang-format on

const CloudType kubernetes_cloud = {COMMON_MEMBERS, .suits = has_storage};
const CloudType kubernetes_storageless_cloud = {COMMON_MEMBERS, .task_site = kubernetes_task_site};
