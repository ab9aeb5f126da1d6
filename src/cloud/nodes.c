#include "cloud/nodes.h"

#include "base/text.h"
#include "cloud/card_watch.h"
#include "cloud/probe.h"

enum {
    NODE_NAME_LIMIT = 253,
    VERSION_LIMIT = 24,
};

typedef struct Listing {
    const Cloud *cloud;
    NodesCallback done;
    void *data;
} Listing;

bool node_name_is_valid(const char *name)
{
    return g_ascii_isalnum(*name) && strlen(name) <= NODE_NAME_LIMIT &&
           !name[strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_.")];
}

static json_t *view_cores(int64_t millicores)
{
    if (millicores < 0)
        return json_null();
    return millicores % 1000 ? json_real((double)millicores / 1000) : json_integer(millicores / 1000);
}

json_t *node_new(const char *name, const char *state, int64_t millicores, int64_t free_millicores)
{
    return json_pack("{so s[] ss so so s[] sn sn}", "name", json_from_bytes(name), "groups", "state", state,
                     "cpus", view_cores(millicores), "cpus_free", view_cores(free_millicores), "devices",
                     "driver", "cuda");
}

void node_add_devices(json_t *node, DeviceKind kind, const char *model, int64_t count, int64_t free)
{
    if (count <= 0)
        return;
    g_autofree char *shown = model ? text_shorten(model, DEVICE_MODEL_LIMIT) : NULL;
    json_array_append_new(json_object_get(node, "devices"),
                          json_pack("{ss so sI so}", "kind", kind == DEVICE_NPU ? "npu" : "gpu", "model",
                                    json_from_bytes(shown), "count", (json_int_t)count, "free",
                                    free < 0 ? json_null() : json_integer(free)));
}

static json_t *view_version(const char *text)
{
    bool is_version =
        text && *text && strlen(text) <= VERSION_LIMIT && !text[strspn(text, G_CSET_DIGITS ".")];
    return is_version ? json_string(text) : json_null();
}

void node_set_versions(json_t *node, const char *driver, const char *cuda)
{
    json_object_set_new(node, "driver", view_version(driver));
    json_object_set_new(node, "cuda", view_version(cuda));
}

static void add_devices(json_t *node, const Site *site, DeviceKind kind)
{
    DeviceSet free = queue_pool_free_devices(site->cloud->queue, site->name, kind);
    for (DeviceSet rest = site_devices(site, kind); rest;) {
        const Device *devices = site->inventory->stocks[kind].devices;
        const char *model = devices[device_set_next(rest, 0)].model;
        DeviceSet alike = 0;
        DEVICE_SET_FOREACH(id, rest)
            alike |= devices[id].model == model ? device_set_of(id) : 0;
        node_add_devices(node, kind, model, device_set_size(alike), device_set_size(alike & free));
        rest &= ~alike;
    }
}

/* By the facts that its pool is made of, whichever user's link has brought them. */
static json_t *describe_site(const Site *own)
{
    const Site *site = own->common->keeper ? own->common->keeper : own;
    json_t *node =
        node_new(site->name, site->ready && !site_trouble(site) ? "up" : "down", site->capacity.millicores,
                 queue_pool_free(site->cloud->queue, site->name).millicores);
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        add_devices(node, site, kind);
    node_set_versions(node, site_fact(site, NODE_GPU_DRIVER), site_fact(site, NODE_CUDA));
    return node;
}

static void describe_sites(void *data)
{
    const Listing *listing = data;
    g_autoptr(json_t) nodes = json_array();
    for (guint index = 0; index < listing->cloud->sites->len; index++)
        json_array_append_new(nodes, describe_site(listing->cloud->sites->pdata[index]));
    listing->done(listing->data, nodes, NULL);
}

void cloud_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data)
{
    if (cloud->type->list_nodes) {
        cloud->type->list_nodes(cloud, lifetime, done, data);
        return;
    }
    Listing *listing = lifetime_alloc(lifetime, sizeof(Listing));
    *listing = (Listing){cloud, done, data};
    card_watch_refresh(cloud, lifetime, describe_sites, listing);
}

char *cloud_node_of(Cloud *cloud, const Job *job, const Task *task)
{
    return cloud->type->node_of ? cloud->type->node_of(cloud, job, task) : g_strdup(task->pool);
}
