#include "queue/resources.h"

/* Many tasks that each ask for absurdly much stay absurd, and do not wrap round. */
static int64_t add(int64_t left, int64_t right)
{
    int64_t sum = 0;
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

static int64_t multiply(int64_t left, int64_t right)
{
    int64_t product = 0;
    return __builtin_mul_overflow(left, right, &product) ? INT64_MAX : product;
}

Resources resources_plus(Resources left, Resources right)
{
    return (Resources){add(left.millicores, right.millicores), add(left.memory, right.memory),
                       add(left.milligpus, right.milligpus), add(left.npus, right.npus)};
}

Resources resources_times(Resources amount, int64_t factor)
{
    return (Resources){multiply(amount.millicores, factor), multiply(amount.memory, factor),
                       multiply(amount.milligpus, factor), multiply(amount.npus, factor)};
}

DeviceKind demand_device_kind(const Demand *demand)
{
    return demand->amount.npus > 0 ? DEVICE_NPU : DEVICE_GPU;
}

int demand_device_count(const Demand *demand)
{
    if (demand->amount.npus > 0)
        return (int)demand->amount.npus;
    return (int)((demand->amount.milligpus + WHOLE_DEVICE - 1) / WHOLE_DEVICE);
}

int demand_device_share(const Demand *demand)
{
    return demand->amount.npus > 0 ? WHOLE_DEVICE : (int)MIN(demand->amount.milligpus, WHOLE_DEVICE);
}

/* By whole words, since an A10 is not an A100. */
bool demand_takes_model(const Demand *demand, const char *model)
{
    if (!demand->model)
        return true;
    size_t length = strlen(demand->model);
    for (const char *start = model; *start; start++) {
        if ((start == model || !g_ascii_isalnum(start[-1])) &&
            g_ascii_strncasecmp(start, demand->model, length) == 0 && !g_ascii_isalnum(start[length]))
            return true;
    }
    return false;
}

int64_t need_task_count(Need need)
{
    int64_t count = 0;
    for (size_t index = 0; index < need.demand_count; index++)
        count += need.demands[index].count;
    return count;
}

Resources need_total(Need need)
{
    Resources total = {0};
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++)
        total = resources_plus(total, resources_times(demand->amount, demand->count));
    return total;
}

static int compare_demands(const Demand *left, const Demand *right)
{
    int order = COMPARE(left->count, right->count);
    order = order ? order : COMPARE(left->amount.millicores, right->amount.millicores);
    order = order ? order : COMPARE(left->amount.memory, right->amount.memory);
    order = order ? order : COMPARE(left->amount.milligpus, right->amount.milligpus);
    order = order ? order : COMPARE(left->amount.npus, right->amount.npus);
    order = order ? order : COMPARE(left->devices, right->devices);
    order = order ? order : g_strcmp0(left->model, right->model);
    order = order ? order : g_strcmp0(left->avoided, right->avoided);
    return order ? order : g_strcmp0(left->pool, right->pool);
}

int need_compare(Need left, Need right)
{
    int order = COMPARE(left.demand_count, right.demand_count);
    order = order ? order : COMPARE((uintptr_t)left.barred, (uintptr_t)right.barred);
    for (size_t index = 0; index < left.demand_count && order == 0; index++)
        order = compare_demands(&left.demands[index], &right.demands[index]);
    return order;
}

Need need_copy(Need need)
{
    Demand *demands = g_memdup2(need.demands, need.demand_count * sizeof(Demand));
    for (size_t index = 0; index < need.demand_count; index++) {
        demands[index].model = g_intern_string(demands[index].model);
        demands[index].pool = g_intern_string(demands[index].pool);
        demands[index].avoided = g_intern_string(demands[index].avoided);
    }
    need.demands = demands;
    return need;
}

void need_clear(Need *need)
{
    g_free(need->demands);
    *need = (Need){0};
}
