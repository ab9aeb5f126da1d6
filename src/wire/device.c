#include "wire/device.h"

#include <stdbool.h>

/* The closeness among a set's members, and that between them and the devices that stay available. */
typedef struct Choice {
    DeviceSet set;
    int inward;
    int outward;
} Choice;

DeviceSet device_set_of(int64_t id)
{
    return id >= 0 && id < DEVICE_ID_LIMIT ? (DeviceSet)1 << id : 0;
}

int device_set_size(DeviceSet set)
{
    return __builtin_popcountll(set);
}

int device_set_next(DeviceSet set, int first)
{
    DeviceSet rest = first < DEVICE_ID_LIMIT ? set >> first : 0;
    return rest ? first + __builtin_ctzll(rest) : DEVICE_ID_LIMIT;
}

static int closeness_to(const Closeness *closeness, int id, DeviceSet others)
{
    int sum = 0;
    DEVICE_SET_FOREACH(other, others & ~device_set_of(id))
        sum += closeness->between[id][other];
    return sum;
}

/* Adds the nearest device, again and again. Machines are built of islands, which this finds. */
static Choice grow(int seed, DeviceSet available, int count, const Closeness *closeness)
{
    Choice choice = {0};
    int pull[DEVICE_ID_LIMIT] = {0};
    for (int next = seed; count > 0; count--) {
        int added = next;
        choice.set |= device_set_of(added);
        choice.inward += pull[added];
        DEVICE_SET_FOREACH(id, available & ~choice.set) {
            pull[id] += closeness->between[added][id];
            if (next == added || pull[id] > pull[next])
                next = id;
        }
    }
    DEVICE_SET_FOREACH(id, choice.set)
        choice.outward += closeness_to(closeness, id, available & ~choice.set);
    return choice;
}

static bool is_better(Choice choice, Choice best)
{
    return choice.inward != best.inward ? choice.inward > best.inward : choice.outward < best.outward;
}

DeviceSet device_set_choose(DeviceSet available, int count, const Closeness *closeness)
{
    if (device_set_size(available) <= count)
        return device_set_size(available) == count ? available : 0;
    Choice best = {0};
    DEVICE_SET_FOREACH(seed, available) {
        Choice choice = grow(seed, available, count, closeness);
        if (!best.set || is_better(choice, best))
            best = choice;
    }
    return best.set;
}

const char *device_kind_name(DeviceKind kind)
{
    return kind == DEVICE_NPU ? "NPU" : "GPU";
}

const char *device_mask_variable(DeviceKind kind)
{
    return kind == DEVICE_NPU ? "ASCEND_RT_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}
