/* A cluster's nodes, if Stoker's account may list them. What others use of them it cannot see. */
#include "cloud/nodes.h"

#include "cloud/kubernetes/manifests.h"
#include "cloud/kubernetes/operations.h"

/* Of NVIDIA's GPU Feature Discovery. */
#define CUDA_LABEL "nvidia.com/cuda."

typedef struct Listing {
    const Cluster *cluster;
    NodesCallback done;
    void *data;
} Listing;

static const char *state_of(const json_t *object)
{
    size_t index = 0;
    const json_t *condition = NULL;
    json_array_foreach(json_object_get(json_object_get(object, "status"), "conditions"), index, condition) {
        if (g_strcmp0(json_get_text(condition, "type"), "Ready") == 0 &&
            g_strcmp0(json_get_text(condition, "status"), "True") == 0)
            return json_get_flag(json_object_get(object, "spec"), "unschedulable") ? "drained" : "up";
    }
    return "down";
}

static int64_t read_thousandths(const json_t *amounts, const char *name)
{
    const char *text = json_get_text(amounts, name);
    char *suffix = NULL;
    int64_t number = text ? (int64_t)MIN(g_ascii_strtoull(text, &suffix, 10), G_MAXINT32) : 0;
    return text && *suffix == 'm' ? number : number * 1000;
}

/* Its older releases have a label for each part. */
static char *read_version(const json_t *labels, const char *subject)
{
    g_autofree char *full = g_strconcat(CUDA_LABEL, subject, "-version.full", NULL);
    if (json_get_text(labels, full))
        return g_strdup(json_get_text(labels, full));
    GString *version = g_string_new(NULL);
    for (const char *const *part = (const char *const[]){"major", "minor", "rev", NULL}; *part; part++) {
        g_autofree char *label = g_strconcat(CUDA_LABEL, subject, ".", *part, NULL);
        const char *text = json_get_text(labels, label);
        if (text && *text)
            g_string_append_printf(version, "%s%s", version->len ? "." : "", text);
    }
    return g_string_free(version, FALSE);
}

static json_t *describe_node(const Cluster *cluster, const json_t *object, const char *name)
{
    const json_t *labels = json_object_get(json_object_get(object, "metadata"), "labels");
    const json_t *amounts = json_object_get(json_object_get(object, "status"), "allocatable");
    json_t *node = node_new(name, state_of(object), read_thousandths(amounts, "cpu"), -1);
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        node_add_devices(node, kind,
                         kind == DEVICE_GPU ? json_get_text(labels, cluster_model_label(cluster)) : NULL,
                         read_thousandths(amounts, cluster_device_resource(cluster, kind)) / 1000, -1);
    g_autofree char *driver = read_version(labels, "driver");
    g_autofree char *cuda = read_version(labels, "runtime");
    node_set_versions(node, driver, cuda);
    return node;
}

/* A namespace's Role, which is all that jobs need, is refused the list. */
static void take_nodes(void *data, json_t *reply, const GError *error)
{
    const Listing *listing = data;
    if (error && !error_is(error, ERROR_FAILED)) {
        listing->done(listing->data, NULL, error);
        return;
    }
    g_autoptr(json_t) nodes = json_array();
    size_t index = 0;
    const json_t *object = NULL;
    json_array_foreach(json_object_get(reply, "items"), index, object) {
        const char *name = json_get_text(json_object_get(object, "metadata"), "name");
        if (name && node_name_is_valid(name))
            json_array_append_new(nodes, describe_node(listing->cluster, object, name));
    }
    listing->done(listing->data, nodes, NULL);
}

void kubernetes_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data)
{
    Listing *listing = lifetime_alloc(lifetime, sizeof(Listing));
    *listing = (Listing){kube_cluster_of(cloud), done, data};
    kube_request(listing->cluster->api, lifetime, "GET", "/api/v1/nodes?limit=1000", NULL, take_nodes,
                 listing);
}

char *kubernetes_node_of(Cloud *cloud, const Job *job, const Task *task)
{
    const Pod *pod = slot_of_task(cloud, job, task)->pod;
    return pod ? g_strdup(pod->node) : NULL;
}
