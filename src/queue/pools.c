#include "queue/pools.h"

void pools_clear(Pools *pools)
{
    for (size_t index = 0; index < pools->count; index++)
        g_array_unref(pools->list[index].devices);
    g_free(pools->list);
    g_free(pools->whole);
    g_free(pools->free);
}

size_t pools_find(const Pools *pools, const char *name)
{
    size_t index = 0;
    while (index < pools->count && !g_str_equal(pools->list[index].name, name))
        index++;
    return index;
}

size_t pools_ensure(Pools *pools, const char *name)
{
    size_t index = pools_find(pools, name);
    if (index < pools->count)
        return index;
    pools->count++;
    pools->list = g_renew(Pool, pools->list, pools->count);
    pools->whole = g_renew(Room, pools->whole, pools->count);
    pools->free = g_renew(Room, pools->free, pools->count);
    pools->list[index] =
        (Pool){.name = g_intern_string(name), .devices = g_array_new(false, false, sizeof(PoolDevice))};
    pools->whole[index] = (Room){0};
    pools->free[index] = (Room){0};
    return index;
}

static void room_add(Room *room, const Room *other, int sign)
{
    room->millicores += sign * other->millicores;
    room->memory += sign * other->memory;
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int id = 0; id < DEVICE_ID_LIMIT; id++)
            room->shares[kind][id] += sign * other->shares[kind][id];
    }
}

void pools_resize(Pools *pools, const char *name, Resources capacity, const PoolDevice *devices)
{
    size_t index = pools_ensure(pools, name);
    Pool *pool = &pools->list[index];
    Room whole = {.millicores = capacity.millicores, .memory = capacity.memory};
    pool->capacity = capacity;
    g_array_set_size(pool->devices, 0);
    for (int64_t number = 0; number < capacity.milligpus / WHOLE_DEVICE + capacity.npus; number++) {
        PoolDevice device = devices[number];
        g_assert(device.id >= 0 && device.id < DEVICE_ID_LIMIT);
        device.model = g_intern_string(device.model);
        g_array_append_val(pool->devices, device);
        memcpy(pool->closeness[device.kind].between[device.id], device.closeness, sizeof device.closeness);
        whole.shares[device.kind][device.id] = device.is_withheld ? 0 : WHOLE_DEVICE;
    }
    room_add(&pools->free[index], &pools->whole[index], -1);
    room_add(&pools->free[index], &whole, 1);
    pools->whole[index] = whole;
}

Room *pools_with_withheld(const Pools *pools)
{
    Room *rooms = g_memdup2(pools->whole, pools->count * sizeof(Room));
    for (size_t index = 0; index < pools->count; index++) {
        for (size_t number = 0; number < pools->list[index].devices->len; number++) {
            const PoolDevice *device = pool_device(&pools->list[index], number);
            rooms[index].shares[device->kind][device->id] = WHOLE_DEVICE;
        }
    }
    return rooms;
}

void pools_charge(Pools *pools, Need need, const Spot *spots, int sign)
{
    rooms_charge(pools->free, need, spots, sign);
    pools->used = resources_plus(pools->used, resources_times(need_total(need), sign));
    for (int64_t rank = need_task_count(need) - 1; rank >= 0; rank--)
        pools->list[spots[rank].pool].task_count += sign;
}

const PoolDevice *pool_device(const Pool *pool, size_t index)
{
    return &g_array_index(pool->devices, PoolDevice, index);
}

Seat pools_describe_spot(const Pools *pools, const Demand *demand, Spot spot)
{
    const Pool *pool = &pools->list[spot.pool];
    Seat seat = {.pool = pool->name, .devices = spot.devices};
    for (size_t index = 0; index < pool->devices->len && !seat.model; index++) {
        const PoolDevice *device = pool_device(pool, index);
        if (device->kind == demand_device_kind(demand) && (spot.devices & device_set_of(device->id)))
            seat.model = device->model;
    }
    return seat;
}

bool pool_is_open_to(const Pool *pool, const Demand *demand)
{
    bool has_capacity = pool->capacity.millicores > 0 || pool->capacity.memory > 0 || pool->devices->len > 0;
    return has_capacity && g_strcmp0(demand->avoided, pool->name) != 0 &&
           (!demand->pool || g_str_equal(demand->pool, pool->name));
}

DeviceSet pool_offer(const Pool *pool, const Room *room, const Demand *demand, int share)
{
    DeviceSet offer = 0;
    for (size_t index = 0; index < pool->devices->len; index++) {
        const PoolDevice *device = pool_device(pool, index);
        if (device->kind == demand_device_kind(demand) && room->shares[device->kind][device->id] >= share &&
            demand_takes_model(demand, device->model))
            offer |= device_set_of(device->id);
    }
    return offer;
}

Resources pool_add_up(const Pool *pool, const Room *room)
{
    Resources sum = {.millicores = MAX(room->millicores, 0), .memory = MAX(room->memory, 0)};
    for (size_t index = 0; index < pool->devices->len; index++) {
        const PoolDevice *device = pool_device(pool, index);
        int32_t share = MAX(room->shares[device->kind][device->id], 0);
        sum.milligpus += device->kind == DEVICE_GPU ? share : 0;
        sum.npus += device->kind == DEVICE_NPU ? share / WHOLE_DEVICE : 0;
    }
    return sum;
}

DeviceSet pool_devices_like(const Pool *pool, const PoolDevice *device)
{
    DeviceSet alike = 0;
    for (size_t index = 0; index < pool->devices->len; index++) {
        const PoolDevice *other = pool_device(pool, index);
        if (other->kind == device->kind && other->model == device->model)
            alike |= device_set_of(other->id);
    }
    return alike;
}

void room_charge(Room *room, const Demand *demand, DeviceSet devices, int sign)
{
    room->millicores -= sign * demand->amount.millicores;
    room->memory -= sign * demand->amount.memory;
    int32_t *shares = room->shares[demand_device_kind(demand)];
    DEVICE_SET_FOREACH(id, devices)
        shares[id] -= sign * demand_device_share(demand);
}

void rooms_charge(Room *rooms, Need need, const Spot *spots, int sign)
{
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, spots++)
            room_charge(&rooms[spots->pool], demand, spots->devices, sign);
    }
}

void room_restrict(Room *room, const Room *limit)
{
    room->millicores = MIN(room->millicores, limit->millicores);
    room->memory = MIN(room->memory, limit->memory);
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int id = 0; id < DEVICE_ID_LIMIT; id++)
            room->shares[kind][id] = MIN(room->shares[kind][id], limit->shares[kind][id]);
    }
}

bool room_has_cores_and_memory(const Room *room, Resources amount)
{
    return amount.millicores <= MAX(room->millicores, 0) && amount.memory <= MAX(room->memory, 0);
}
