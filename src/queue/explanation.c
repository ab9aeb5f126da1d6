#include "queue/explanation.h"

#include <inttypes.h>

#include "base/units.h"
#include "queue/packing.h"

/* "1 CPU", "0.5 GPUs". */
static char *describe_thousandths(int64_t thousandths, const char *noun)
{
    g_autofree char *number = cores_format(thousandths);
    return g_strconcat(number, " ", noun, thousandths == 1000 ? "" : "s", NULL);
}

/* "0,1,4". */
static char *describe_ids(DeviceSet devices)
{
    GString *text = g_string_new(NULL);
    DEVICE_SET_FOREACH(id, devices)
        g_string_append_printf(text, "%s%d", text->len > 0 ? "," : "", id);
    return g_string_free(text, FALSE);
}

/* "1 GPU", "4 A100 GPUs", "0.5 GPUs", "NPUs 0,1". */
static char *describe_devices(const Demand *demand)
{
    int count = demand_device_count(demand);
    g_autofree char *noun = g_strconcat(demand->model ? demand->model : "", demand->model ? " " : "",
                                        device_kind_name(demand_device_kind(demand)), NULL);
    if (!demand->devices)
        return describe_thousandths((int64_t)count * demand_device_share(demand), noun);
    g_autofree char *ids = describe_ids(demand->devices);
    return g_strconcat(noun, count == 1 ? " " : "s ", ids, NULL);
}

/* The most cores and memory in any pool that is open to the task; false if none is. */
static bool find_largest(const Pools *pools, const Demand *demand, Resources *ret_most)
{
    bool is_any_open = false;
    Resources most = {0};
    for (const Pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        if (!pool_is_open_to(pool, demand))
            continue;
        is_any_open = true;
        most.millicores = MAX(most.millicores, pool->capacity.millicores);
        most.memory = MAX(most.memory, pool->capacity.memory);
    }
    *ret_most = most;
    return is_any_open;
}

/* For each model of the task's kind, the most devices that one pool has. */
static GTree *count_models(const Pools *pools, const Demand *demand)
{
    GTree *models = g_tree_new((GCompareFunc)g_strcmp0);
    for (const Pool *pool = pools->list; pool < pools->list + pools->count; pool++) {
        for (size_t index = 0; index < pool->devices->len && pool_is_open_to(pool, demand); index++) {
            const PoolDevice *device = pool_device(pool, index);
            int count = device_set_size(pool_devices_like(pool, device));
            if (device->kind == demand_device_kind(demand) &&
                count > GPOINTER_TO_INT(g_tree_lookup(models, device->model)))
                g_tree_insert(models, (char *)device->model, GINT_TO_POINTER(count));
        }
    }
    return models;
}

static char *explain_lack_of_ids(const Pools *pools, const Demand *demand, const char *wanted)
{
    DeviceSet most = 0;
    for (size_t index = 0; index < pools->count; index++) {
        DeviceSet offer = pool_offer(&pools->list[index], &pools->whole[index], demand, 0);
        if (pool_is_open_to(&pools->list[index], demand) && device_set_size(offer) > device_set_size(most))
            most = offer;
    }
    g_autofree char *ids = describe_ids(most);
    return g_strdup_printf("needs %s, and a machine has only %s%s", wanted, most ? "the ids " : "others",
                           ids);
}

static char *explain_lack_of_devices(const Pools *pools, const Demand *demand)
{
    g_autofree char *wanted = describe_devices(demand);
    g_autoptr(GTree) models = count_models(pools, demand);
    if (g_tree_nnodes(models) == 0)
        return g_strdup_printf("needs %s, and there is none", wanted);
    if (demand->devices)
        return explain_lack_of_ids(pools, demand, wanted);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "needs %s%s, and a machine has at most", wanted,
                    !demand->model && g_tree_nnodes(models) > 1 ? " of one model" : "");
    const char *separator = " ";
    for (GTreeNode *node = g_tree_node_first(models); node; node = g_tree_node_next(node)) {
        g_string_append_printf(text, "%s%d of %s", separator, GPOINTER_TO_INT(g_tree_node_value(node)),
                               (const char *)g_tree_node_key(node));
        separator = ", ";
    }
    return g_string_free(text, FALSE);
}

static bool could_hold_one(const Pools *pools, Demand demand)
{
    demand.count = 1;
    return packing_is_possible(pools, pools->whole, (Need){.demands = &demand, .demand_count = 1});
}

static bool has_the_devices(const Pools *pools, Demand demand)
{
    demand.amount.millicores = 0;
    demand.amount.memory = 0;
    return could_hold_one(pools, demand);
}

/* NULL if the limit is enough. `purpose` follows the amount. */
static char *explain_excess(int64_t thousandths, int64_t limit, const char *noun, const char *purpose)
{
    if (thousandths <= limit)
        return NULL;
    g_autofree char *wanted = describe_thousandths(thousandths, noun);
    g_autofree char *most = cores_format(limit);
    return g_strdup_printf("needs %s%s, and there %s only %s", wanted, purpose, limit == 1000 ? "is" : "are",
                           most);
}

static char *explain_excess_of_cores_or_memory(Resources amount, Resources limit, const char *purpose)
{
    if (amount.millicores > limit.millicores || amount.memory <= limit.memory)
        return explain_excess(amount.millicores, limit.millicores, "CPU", purpose);
    g_autofree char *wanted = size_format(amount.memory);
    g_autofree char *most = size_describe(limit.memory);
    return g_strdup_printf("needs %s of memory%s, and there is only %s", wanted, purpose, most);
}

static char *explain_task_misfit(const Pools *pools, const Demand *demand)
{
    Resources most = {0};
    if (!find_largest(pools, demand, &most))
        return g_strdup("needs a machine, and there is none");
    if (!has_the_devices(pools, *demand))
        return explain_lack_of_devices(pools, demand);
    char *excess = explain_excess_of_cores_or_memory(demand->amount, most, "");
    if (excess)
        return excess;
    g_autofree char *cores = describe_thousandths(demand->amount.millicores, "CPU");
    g_autofree char *memory = size_format(demand->amount.memory);
    if (demand_device_count(demand) == 0)
        return g_strdup_printf("needs %s and %s of memory, and no machine has both", cores, memory);
    g_autofree char *devices = describe_devices(demand);
    return g_strdup_printf("needs %s, %s and %s of memory, and no machine has them all", devices, cores,
                           memory);
}

/* Takes the text. */
static char *name_pinned_pool(char *text, Need need, const Demand *demand)
{
    if (!demand->pool)
        return text;
    char *whole = g_strconcat(text, " on ", demand->pool, need.resumes ? ", which has its files" : "", NULL);
    g_free(text);
    return whole;
}

/* What the rooms of all pools have together. */
static Resources add_up(const Pools *pools, const Room *rooms)
{
    Resources total = {0};
    for (size_t index = 0; index < pools->count; index++) {
        if (pools->with_drained || !pools->list[index].is_drained)
            total = resources_plus(total, pool_add_up(&pools->list[index], &rooms[index]));
    }
    return total;
}

/* Tasks that name their devices cannot share a machine, which users may not expect. */
static char *explain_named_devices(const Pools *pools, Need need)
{
    for (Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        if (!demand->devices ||
            packing_is_possible(pools, pools->whole, (Need){.demands = demand, .demand_count = 1}))
            continue;
        g_autofree char *devices = describe_devices(demand);
        return g_strdup_printf("has %" PRId64 " tasks that each need %s, and too few machines for them",
                               demand->count, devices);
    }
    return NULL;
}

static char *explain_gang_misfit(const Pools *pools, Need need)
{
    int64_t count = need_task_count(need);
    Resources total = need_total(need);
    Resources all = add_up(pools, pools->whole);
    g_autofree char *purpose = g_strdup_printf(" for its %" PRId64 " tasks", count);
    char *text = explain_excess(total.milligpus, all.milligpus, "GPU", purpose);
    text = text ? text : explain_excess(total.npus * WHOLE_DEVICE, all.npus * WHOLE_DEVICE, "NPU", purpose);
    text = text ? text : explain_excess_of_cores_or_memory(total, all, purpose);
    text = text ? text : explain_named_devices(pools, need);
    return text ? text
                : g_strdup_printf("needs room for %" PRId64 " tasks at once, and only %" PRId64 " would fit",
                                  count, packing_count(pools, pools->whole, need));
}

char *explain_misfit(const Pools *pools, Need need)
{
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        if (could_hold_one(pools, *demand))
            continue;
        g_autofree char *text = name_pinned_pool(explain_task_misfit(pools, demand), need, demand);
        return g_strconcat(need_task_count(need) > 1 ? "has a task that " : "", text, NULL);
    }
    return explain_gang_misfit(pools, need);
}

/* These add to a list of what is awaited. */
static void await_thousandths(GString *list, const char *wanted, int64_t left, int64_t all)
{
    g_autofree char *left_text = cores_format(MAX(left, 0));
    g_autofree char *all_text = cores_format(all);
    g_string_append_printf(list, "%s%s (%s of %s free)", list->len ? " and " : "", wanted, left_text,
                           all_text);
}

static void await_count(GString *list, const char *noun, int64_t thousandths, int64_t left, int64_t all)
{
    g_autofree char *wanted = describe_thousandths(thousandths, noun);
    if (thousandths > MAX(left, 0))
        await_thousandths(list, wanted, left, all);
}

static void await_memory(GString *list, int64_t bytes, int64_t left, int64_t all)
{
    if (bytes <= MAX(left, 0))
        return;
    g_autofree char *wanted = size_format(bytes);
    g_autofree char *left_text = size_describe(MAX(left, 0));
    g_autofree char *all_text = size_describe(all);
    g_string_append_printf(list, "%s%s of memory (%s of %s free)", list->len ? " and " : "", wanted,
                           left_text, all_text);
}

static void await_devices(GString *list, const Pools *pools, Demand demand, Spot spot)
{
    const Pool *pool = &pools->list[spot.pool];
    const Room *room = &pools->free[spot.pool];
    g_autofree char *wanted = describe_devices(&demand);
    int share = demand_device_share(&demand);
    if (!demand.devices && share == WHOLE_DEVICE)
        demand.model = pools_describe_spot(pools, &demand, spot).model;
    DeviceSet all = demand.devices ? demand.devices : pool_offer(pool, &pools->whole[spot.pool], &demand, 0);
    DeviceSet left = all & pool_offer(pool, room, &demand, share);
    if (device_set_size(left) >= demand_device_count(&demand))
        return;
    if (share < WHOLE_DEVICE)
        g_string_append_printf(list, "%s (no card has that much free)", wanted);
    else
        await_thousandths(list, wanted, (int64_t)device_set_size(left) * WHOLE_DEVICE,
                          (int64_t)device_set_size(all) * WHOLE_DEVICE);
}

/* It tells of the first pool that could hold the task. */
static char *explain_task_shortage(const Pools *pools, Need need)
{
    const Demand *demand = need.demands;
    g_autofree Spot *spot = packing_find(pools, pools->whole, need);
    const Room *left = &pools->free[spot->pool];
    const Room *all = &pools->whole[spot->pool];
    g_autoptr(GString) list = g_string_new(NULL);
    await_devices(list, pools, *demand, *spot);
    await_count(list, "CPU", demand->amount.millicores, left->millicores, all->millicores);
    await_memory(list, demand->amount.memory, left->memory, all->memory);
    return name_pinned_pool(g_strconcat("waiting for ", list->str, NULL), need, demand);
}

static char *explain_gang_shortage(const Pools *pools, Need need)
{
    int64_t count = need_task_count(need);
    Resources total = need_total(need);
    Resources left = add_up(pools, pools->free);
    Resources all = add_up(pools, pools->whole);
    g_autoptr(GString) list = g_string_new(NULL);
    await_count(list, "GPU", total.milligpus, left.milligpus, all.milligpus);
    await_count(list, "NPU", total.npus * WHOLE_DEVICE, left.npus * WHOLE_DEVICE, all.npus * WHOLE_DEVICE);
    await_count(list, "CPU", total.millicores, left.millicores, all.millicores);
    await_memory(list, total.memory, left.memory, all.memory);
    if (list->len > 0)
        return g_strdup_printf("waiting for %s for its %" PRId64 " tasks", list->str, count);
    return g_strdup_printf("waiting for room for all %" PRId64 " tasks (%" PRId64 " would fit now)", count,
                           packing_count(pools, pools->free, need));
}

char *explain_shortage(const Pools *pools, Need need)
{
    return need_task_count(need) == 1 ? explain_task_shortage(pools, need)
                                      : explain_gang_shortage(pools, need);
}
