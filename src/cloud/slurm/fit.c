#include "cloud/slurm/fit.h"

#include <inttypes.h>

#include "base/units.h"
#include "cloud/slurm/gres.h"
#include "spec/cloud_config.h"

enum {
    MEBIBYTE = 1024 * 1024,
};

typedef enum Asset {
    ASSET_CPUS,
    ASSET_MEBIBYTES,
    ASSET_GPUS,
    ASSET_NPUS,
    ASSET_COUNT,
} Asset;

static const struct {
    const char *noun;
    const char *gres;
} assets[] = {
    [ASSET_CPUS] = {"CPU", NULL},
    [ASSET_MEBIBYTES] = {NULL, NULL},
    [ASSET_GPUS] = {"GPU", "gpu"},
    [ASSET_NPUS] = {"NPU", "npu"},
};

/* What a role asks Slurm for. */
typedef struct Shape {
    int64_t tasks;
    int64_t tasks_per_node; /* at most */
    int64_t amounts[ASSET_COUNT];
    const char *device_type; /* or NULL */
} Shape;

static const char *last_value(char *const *options, const char *name, const char *value)
{
    for (; options && *options; options++) {
        size_t length = strcspn(*options, "=");
        if (length == strlen(name) && g_str_has_prefix(*options, name))
            value = *options + length + ((*options)[length] == '=');
    }
    return value;
}

const char *fit_option(const CloudConfig *config, const JobSpec *spec, const char *name)
{
    return last_value(spec->slurm.options, name, last_value(config->slurm.options, name, NULL));
}

/* Of a range such as "2-4", the least. */
static int64_t option_number(const CloudConfig *config, const JobSpec *spec, const char *name,
                             int64_t fallback)
{
    const char *value = fit_option(config, spec, name);
    int64_t number = value ? g_ascii_strtoll(value, NULL, 10) : 0;
    return number > 0 ? MIN(number, PLENTY) : fallback;
}

static int64_t divide_up(int64_t amount, int64_t unit)
{
    return amount / unit + (amount % unit > 0);
}

static Shape shape_of(const CloudConfig *config, const RoleSpec *role)
{
    const JobSpec *spec = role->spec;
    Shape shape = {
        .tasks = role->replicas,
        .tasks_per_node = spec->npu.milli ? 1 : option_number(config, spec, "--ntasks-per-node", PLENTY),
        .amounts = {[ASSET_CPUS] = MAX(divide_up(cloud_config_millicores(config, spec, 0), 1000), 1),
                    [ASSET_MEBIBYTES] = divide_up(cloud_config_memory(config, spec), MEBIBYTE),
                    [ASSET_GPUS] = spec->gpu.milli / WHOLE_DEVICE,
                    [ASSET_NPUS] = spec->npu.milli / WHOLE_DEVICE},
        .device_type = job_spec_devices(spec)->model,
    };
    if (!shape.device_type && !spec->npu.milli)
        shape.device_type = spec->slurm.gpu_type ? spec->slurm.gpu_type : config->slurm.gpu_type;
    if (fit_option(config, spec, "--overcommit"))
        shape.amounts[ASSET_CPUS] = 0;
    return shape;
}

static int64_t supply_of(const NodeGroup *group, Asset asset, const char *device_type)
{
    if (assets[asset].gres)
        return gres_count(group->gres, assets[asset].gres, device_type);
    return asset == ASSET_CPUS ? group->cpus : group->mebibytes;
}

static char *describe_number(Asset asset, int64_t amount)
{
    if (asset == ASSET_MEBIBYTES)
        return size_format(MIN(amount, INT64_MAX / MEBIBYTE) * MEBIBYTE);
    return g_strdup_printf("%" PRId64, amount);
}

static char *describe_amount(Asset asset, int64_t amount, const char *device_type)
{
    g_autofree char *number = describe_number(asset, amount);
    if (asset == ASSET_MEBIBYTES)
        return g_strconcat(number, " of memory", NULL);
    bool has_type = assets[asset].gres && device_type;
    return g_strdup_printf("%s %s%s%s%s", number, assets[asset].noun, amount == 1 ? "" : "s",
                           has_type ? " of type " : "", has_type ? device_type : "");
}

static char *describe_other_devices(const Partition *partition, Asset asset)
{
    g_autoptr(GPtrArray) types = g_ptr_array_new_with_free_func(g_free);
    int64_t count = 0;
    PARTITION_FOREACH_GROUP(group, partition) {
        gres_add_types(group->gres, assets[asset].gres, types);
        count += supply_of(group, asset, NULL);
    }
    if (types->len == 0)
        return g_strdup(count > 0 ? "those there have no type" : "there are none");
    g_ptr_array_add(types, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)types->pdata);
    return g_strconcat("there is only ", list, NULL);
}

static char *explain_task(const Partition *partition, const Shape *shape, const char *subject)
{
    for (Asset asset = 0; asset < ASSET_COUNT; asset++) {
        int64_t most = 0;
        PARTITION_FOREACH_GROUP(group, partition)
            most = MAX(most, supply_of(group, asset, shape->device_type));
        if (shape->amounts[asset] <= most)
            continue;
        g_autofree char *asked = describe_amount(asset, shape->amounts[asset], shape->device_type);
        bool has_none = most == 0 && assets[asset].gres;
        g_autofree char *had =
            has_none ? describe_other_devices(partition, asset) : describe_number(asset, most);
        return g_strdup_printf("%s asks for %s, and %s%s", subject, asked,
                               has_none ? "" : "no node has more than ", had);
    }
    return NULL;
}

static int64_t tasks_on_node(const NodeGroup *group, const Shape *shape)
{
    int64_t tasks = shape->tasks_per_node;
    for (Asset asset = 0; asset < ASSET_COUNT; asset++) {
        if (shape->amounts[asset] > 0)
            tasks = MIN(tasks, supply_of(group, asset, shape->device_type) / shape->amounts[asset]);
    }
    return MIN(tasks, shape->tasks);
}

static char *explain_node_count(const Partition *partition, int64_t needed)
{
    int64_t nodes = 0;
    PARTITION_FOREACH_GROUP(group, partition)
        nodes += group->count;
    if (needed <= MIN(nodes, partition->node_limit))
        return NULL;
    return g_strdup_printf("it needs %" PRId64 " nodes, and %s %" PRId64, needed,
                           nodes < partition->node_limit ? "the partition has" : "a job may have",
                           MIN(nodes, partition->node_limit));
}

static char *explain_packing(const Partition *partition, const Shape *shape, const char *subject)
{
    int64_t room = 0;
    int64_t densest = 0;
    PARTITION_FOREACH_GROUP(group, partition) {
        int64_t tasks = tasks_on_node(group, shape);
        room += tasks * group->count;
        densest = MAX(densest, tasks);
    }
    if (densest == 0)
        return g_strdup_printf("no one node has all that %s asks for", subject);
    if (room < shape->tasks)
        return g_strdup_printf("it has %" PRId64 " tasks of one size, and the nodes have room for %" PRId64,
                               shape->tasks, room);
    return explain_node_count(partition, divide_up(shape->tasks, densest));
}

static char *explain_totals(const Partition *partition, const CloudConfig *config, const RoleList *roles)
{
    /* A script of one task may ask for more, which it starts itself. Only its CPUs are for each of them. */
    int64_t steps = roles->size == 1 ? option_number(config, roles->job, "--ntasks", 1) : 1;
    for (Asset asset = 0; asset < ASSET_COUNT; asset++) {
        int64_t total = 0;
        int64_t supply = 0;
        ROLE_FOREACH(role, roles)
            total +=
                shape_of(config, role).amounts[asset] * role->replicas * (asset == ASSET_CPUS ? steps : 1);
        PARTITION_FOREACH_GROUP(group, partition)
            supply +=
                MIN(supply_of(group, asset, NULL) * group->count, PLENTY * PLENTY / partition->groups->len);
        if (total <= supply)
            continue;
        g_autofree char *asked = describe_amount(asset, total, NULL);
        g_autofree char *had = describe_number(asset, supply);
        return g_strdup_printf("it asks for %s in all, and the partition has %s", asked, had);
    }
    return NULL;
}

typedef char *(*RoleRule)(const Partition *partition, const Shape *shape, const char *subject);

static char *explain_roles(const Partition *partition, const CloudConfig *config, const RoleList *roles,
                           RoleRule rule)
{
    ROLE_FOREACH(role, roles) {
        Shape shape = shape_of(config, role);
        g_autofree char *subject = roles->count > 1 ? g_strconcat("a task of ", role->name, NULL)
                                                    : g_strdup(roles->size > 1 ? "a task" : "it");
        char *misfit = rule(partition, &shape, subject);
        if (misfit)
            return misfit;
    }
    return NULL;
}

char *fit_explain(const Partition *partition, const CloudConfig *config, const RoleList *roles)
{
    /* Its nodes may join when they are needed. */
    if (partition->groups->len == 0)
        return NULL;
    char *misfit = explain_roles(partition, config, roles, explain_task);
    if (!misfit)
        misfit = explain_totals(partition, config, roles);
    if (!misfit)
        misfit = explain_roles(partition, config, roles, explain_packing);
    return misfit ? misfit : explain_node_count(partition, option_number(config, roles->job, "--nodes", 1));
}
