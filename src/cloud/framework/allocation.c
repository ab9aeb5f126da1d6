#include "cloud/framework/allocation.h"

#include <inttypes.h>

#include "base/json.h"
#include "cloud/framework/tenants.h"
#include "job/diagnosis.h"
#include "wire/plan.h"

#define NO_LIMIT (INT64_MAX / 4 / TASK_COUNT_LIMIT)

static const TenantWay *const ways[] = {&ray_way, &mpi_way};
static char *nothing[] = {NULL};

/* What a node has to hand out. */
typedef struct Share {
    char *name;
    CloudConfig config; /* owns only its `scratch` and `gpu_locks` */
} Share;

typedef struct Allocation {
    CloudType type;
    CloudConfig config;
    const TenantWay *way;
    Share *nodes;
    int64_t node_count;
    bool has_opened;
    unsigned holders;
    LifetimeHook *shutdown;
} Allocation;

static const TenantWay *find_way(const char *name)
{
    size_t index = 0;
    while (index + 1 < G_N_ELEMENTS(ways) && !g_str_equal(ways[index]->type.name, name))
        index++;
    return ways[index];
}

static void clear(Cloud *cloud)
{
    Allocation *allocation = cloud->state;
    for (Share *node = allocation->nodes; node < allocation->nodes + allocation->node_count; node++) {
        g_free(node->name);
        g_free(node->config.scratch);
        g_free(node->config.gpu_locks);
    }
    g_free(allocation->nodes);
    g_free(allocation);
}

static Site *site_of_host(Cloud *cloud, const Job *job G_GNUC_UNUSED, const Task *task)
{
    const Task *host = cloud_find_site(cloud, task->node)->host;
    Site *site = host ? cloud_site_of(cloud->parent, cloud->framework, host) : NULL;
    return site && site->is_of_one_task ? site : NULL;
}

/* Its jobs' files are where its parent would put them. */
static CloudType derive_type(const TenantWay *way, const CloudType *parent)
{
    CloudType type = way->type;
    type.is_submitters_machine = parent->is_submitters_machine;
    type.task_site = parent->task_site ? site_of_host : NULL;
    type.clear = clear;
    return type;
}

/* The parent's `setup`, `env` and image have had their effect in the framework's own tasks. */
static CloudConfig derive_config(const CloudConfig *parent)
{
    return (CloudConfig){
        .name = parent->name,
        .root = parent->root,
        .scratch = parent->scratch,
        .env = nothing,
        .gpu_guests = parent->gpu_guests,
        .millicores_per_gpu = parent->millicores_per_gpu,
        .memory_per_gpu = parent->memory_per_gpu,
    };
}

static int64_t or_else(int64_t amount, int64_t fallback)
{
    return amount > 0 ? amount : fallback;
}

static void describe_share(CloudConfig *config, const TenantWay *way, const CloudConfig *parent,
                           const Role *role)
{
    config->millicores = way->schedules_itself ? NO_LIMIT : or_else(role->millicores, SPEC_UNSET);
    config->memory = way->schedules_itself ? NO_LIMIT : or_else(role->memory, SPEC_UNSET);
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        config->device_models[kind] = way->schedules_itself ? nothing : parent->device_models[kind];
}

static void add_node(Cloud *cloud, const Task *host)
{
    Allocation *allocation = cloud->state;
    Share *node = &allocation->nodes[host->rank];
    *node = (Share){g_strdup_printf("%" PRId64, host->rank), allocation->config};
    node->config.scratch = g_strdup(allocation->config.scratch);
    describe_share(&node->config, allocation->way, cloud->parent->config, host->role);
    Site *site = site_new(cloud, node->name, NULL);
    site->config = &node->config;
    site->host = host;
    g_ptr_array_add(cloud->sites, site);

    Resources expected = {
        .millicores = or_else(node->config.millicores, NO_LIMIT),
        .memory = or_else(node->config.memory, NO_LIMIT),
        .milligpus = (host->role->milligpus + WHOLE_DEVICE - 1) / WHOLE_DEVICE * WHOLE_DEVICE,
        .npus = host->role->npus,
    };
    site_expect(site, expected, g_intern_string(host->role->device_model ? host->role->device_model : ""));
}

static void free_at_shutdown(void *cloud)
{
    cloud_free(cloud);
}

Cloud *allocation_new(Cloud *parent, const Job *framework)
{
    const TenantWay *way = find_way(framework->type);
    Allocation *allocation = g_new(Allocation, 1);
    *allocation =
        (Allocation){derive_type(way, parent->type), derive_config(parent->config), way, .holders = 1};
    allocation->node_count = way->schedules_itself ? 1 : framework->size;
    allocation->nodes = g_new(Share, allocation->node_count);

    Cloud *cloud =
        cloud_new_of_type(&allocation->type, &allocation->config, parent->room_appeared, parent->data);
    cloud->state = allocation;
    cloud->identity = parent->identity;
    cloud->parent = parent;
    cloud->framework = framework;
    for (int64_t rank = 0; rank < allocation->node_count; rank++)
        add_node(cloud, &framework->tasks[rank]);
    allocation->shutdown = lifetime_on_end(parent->lifetime, free_at_shutdown, cloud);
    return cloud;
}

/* Tenants keep their scratch folders and their locks on devices within the node's own scratch. The first link
 * is made at once, so that no job waits for it. */
static void open_nodes(Cloud *cloud)
{
    Allocation *allocation = cloud->state;
    allocation->has_opened = true;
    for (int64_t rank = 0; rank < allocation->node_count; rank++) {
        Site *site = cloud->sites->pdata[rank];
        CloudConfig *config = &allocation->nodes[rank].config;
        g_autofree char *parent = task_user_path(site->host, allocation->config.scratch);
        g_free(config->scratch);
        config->scratch = g_strconcat(parent, "/" PLAN_SCRATCH_PREFIX, site->host->token, NULL);
        config->gpu_locks = g_build_filename(config->scratch, "devices", NULL);
        site_prepare(site, cloud->lifetime, NULL, NULL);
    }
}

static void close_nodes(Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++)
        site_close(cloud->sites->pdata[index]);
}

void allocation_advance(Cloud *cloud)
{
    const Allocation *allocation = cloud->state;
    if (job_state_is_final(cloud->framework->state))
        close_nodes(cloud);
    else if (cloud_is_open(cloud) && !allocation->has_opened)
        open_nodes(cloud);
}

Site *allocation_end_node(Cloud *cloud, const Task *task)
{
    Site *node = task->rank < cloud->sites->len ? cloud->sites->pdata[task->rank] : NULL;
    if (node)
        site_close(node);
    return node;
}

static void free_now(void *data)
{
    Cloud *cloud = data;
    lifetime_forget(((Allocation *)cloud->state)->shutdown);
    cloud_free(cloud);
}

/* Not at once, since this may be a callback of one of its links. */
static void drop_hold(void *data)
{
    Cloud *cloud = data;
    if (--((Allocation *)cloud->state)->holders == 0)
        lifetime_after(cloud->lifetime, 0, free_now, cloud);
}

void allocation_hold(Cloud *cloud, Lifetime *lifetime)
{
    ((Allocation *)cloud->state)->holders++;
    lifetime_on_end(lifetime, drop_hold, cloud);
}

void allocation_let_go(Cloud *cloud)
{
    close_nodes(cloud);
    for (guint index = 0; index < cloud->sites->len; index++)
        ((Site *)cloud->sites->pdata[index])->host = NULL;
    cloud->framework = NULL;
    drop_hold(cloud);
}

/* Until a node has answered or failed to, its pool has only what is expected of it. */
bool allocation_is_ready(const Cloud *cloud)
{
    for (guint index = 0; index < cloud->sites->len; index++) {
        const Site *site = cloud->sites->pdata[index];
        if (!site->ready && !site->trouble)
            return false;
    }
    return cloud_is_open(cloud) && ((const Allocation *)cloud->state)->has_opened;
}

char *allocation_explain_wait(const Cloud *cloud)
{
    const Job *framework = cloud->framework;
    if (framework->state > JOB_RUNNING)
        return g_strdup_printf("framework %" PRId64 " is ending", framework->id);
    if (!allocation_is_ready(cloud))
        return g_strdup_printf("waiting for framework %" PRId64 " to come up", framework->id);
    const char *trouble = cloud_trouble(cloud);
    return trouble ? g_strdup_printf("framework %" PRId64 " is unreachable: %s", framework->id, trouble)
                   : NULL;
}

json_t *allocation_ending(const Cloud *cloud)
{
    const Job *framework = cloud->framework;
    g_autofree char *text = g_strdup_printf(
        "framework %" PRId64 " %s%s%s", framework->id, framework->state == JOB_FAILED ? "failed" : "ended",
        framework->message ? ": " : "", framework->message ? framework->message : "");
    json_t *ending = job_ending_new(ENDING_FRAMEWORK_ENDED, text);
    if (framework->last_lines)
        json_object_set_new(ending, "last_lines", json_from_bytes(framework->last_lines));
    return ending;
}
