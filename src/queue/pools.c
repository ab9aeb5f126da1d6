#include "queue/pools.h"

void pools_clear(Pools *pools)
{
    for (size_t index = 0; index < pools->count; index++) {
        g_array_unref(pools->list[index].devices);
        g_free(pools->list[index].batches);
        g_free(pools->list[index].closeness);
    }
    g_list_free(pools->drained);
    g_list_free_full(pools->models, g_free);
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
    pools->list[index].is_drained = g_list_find(pools->drained, pools->list[index].name) != NULL;
    pools->whole[index] = (Room){0};
    pools->free[index] = (Room){0};
    return index;
}

static void add_share(Room *room, DeviceKind kind, int id, int32_t share)
{
    room->shares[kind][id] += share;
    DeviceSet device = (DeviceSet)1 << id;
    room->untouched[kind] &= ~device;
    room->untouched[kind] |= room->shares[kind][id] >= WHOLE_DEVICE ? device : 0;
}

static void room_add(Room *room, const Room *other, int sign)
{
    room->millicores += sign * other->millicores;
    room->memory += sign * other->memory;
    for (DeviceKind kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int id = 0; id < DEVICE_ID_LIMIT; id++)
            add_share(room, kind, id, sign * other->shares[kind][id]);
    }
}

static DeviceModel *find_model(Pools *pools, const char *name)
{
    for (const GList *item = pools->models; item; item = item->next) {
        if (((const DeviceModel *)item->data)->name == name)
            return item->data;
    }
    pools->models =
        g_list_prepend(pools->models, g_memdup2(&(DeviceModel){name, NULL, true}, sizeof(DeviceModel)));
    return pools->models->data;
}

static bool model_matches(DeviceModel *model, const char *asked)
{
    if (model->asked != asked)
        *model = (DeviceModel){model->name, asked, model_has_words(model->name, asked)};
    return model->is_match;
}

static void add_device(Pools *pools, Pool *pool, PoolDevice device)
{
    g_assert(device.id >= 0 && device.id < DEVICE_ID_LIMIT);
    device.model = g_intern_string(device.model);
    g_array_append_val(pool->devices, device);
    if (!pool->closeness)
        pool->closeness = g_new0(Closeness, DEVICE_KIND_COUNT);
    memcpy(pool->closeness[device.kind].between[device.id], device.closeness, sizeof device.closeness);
    size_t index = 0;
    while (index < pool->batch_count &&
           (pool->batches[index].kind != device.kind || pool->batches[index].model->name != device.model))
        index++;
    if (index == pool->batch_count) {
        pool->batch_count++;
        pool->batches = g_renew(Batch, pool->batches, pool->batch_count);
        pool->batches[index] = (Batch){device.kind, find_model(pools, device.model), 0};
    }
    pool->batches[index].devices |= device_set_of(device.id);
}

void pools_resize(Pools *pools, const char *name, Resources capacity, const PoolDevice *devices)
{
    size_t index = pools_ensure(pools, name);
    Pool *pool = &pools->list[index];
    Room whole = {.millicores = capacity.millicores, .memory = capacity.memory};
    pool->capacity = capacity;
    pool->batch_count = 0;
    g_array_set_size(pool->devices, 0);
    for (int64_t number = 0; number < capacity.milligpus / WHOLE_DEVICE + capacity.npus; number++) {
        const PoolDevice *device = &devices[number];
        add_device(pools, pool, *device);
        add_share(&whole, device->kind, device->id, device->is_withheld ? 0 : WHOLE_DEVICE);
    }
    room_add(&pools->free[index], &pools->whole[index], -1);
    room_add(&pools->free[index], &whole, 1);
    pools->whole[index] = whole;
}

void pools_drain(Pools *pools, const char *name, bool is_drained)
{
    const char *interned = g_intern_string(name);
    pools->drained = g_list_remove(pools->drained, interned);
    if (is_drained)
        pools->drained = g_list_append(pools->drained, (char *)interned);
    size_t index = pools_find(pools, name);
    if (index < pools->count)
        pools->list[index].is_drained = is_drained;
}

Room *pools_with_withheld(const Pools *pools)
{
    Room *rooms = g_memdup2(pools->whole, pools->count * sizeof(Room));
    for (size_t index = 0; index < pools->count; index++) {
        for (size_t number = 0; number < pools->list[index].devices->len; number++) {
            const PoolDevice *device = pool_device(&pools->list[index], number);
            add_share(&rooms[index], device->kind, device->id, device->is_withheld ? WHOLE_DEVICE : 0);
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
    for (const Batch *batch = pool->batches; batch < pool->batches + pool->batch_count && !seat.model;
         batch++) {
        if (batch->kind == demand_device_kind(demand) && (spot.devices & batch->devices))
            seat.model = batch->model->name;
    }
    return seat;
}

bool pool_is_open_to(const Pool *pool, const Demand *demand)
{
    bool has_capacity = pool->capacity.millicores > 0 || pool->capacity.memory > 0 || pool->batch_count > 0;
    return has_capacity && (!demand->avoided || !g_str_equal(demand->avoided, pool->name)) &&
           (!demand->pool || g_str_equal(demand->pool, pool->name));
}

DeviceSet batch_offer(const Batch *batch, const Room *room, const Demand *demand, int share)
{
    if (batch->kind != demand_device_kind(demand) || !model_matches(batch->model, demand->model))
        return 0;
    DeviceSet offer = batch->devices & room->untouched[batch->kind];
    for (DeviceSet rest = share < WHOLE_DEVICE ? batch->devices & ~offer : 0; rest; rest &= rest - 1) {
        if (room->shares[batch->kind][__builtin_ctzll(rest)] >= share)
            offer |= rest & -rest;
    }
    return offer;
}

DeviceSet pool_offer(const Pool *pool, const Room *room, const Demand *demand, int share)
{
    DeviceSet offer = 0;
    for (size_t index = 0; index < pool->batch_count; index++)
        offer |= batch_offer(&pool->batches[index], room, demand, share);
    return offer;
}

static int64_t count_by_devices(const Pool *pool, const Room *room, const Demand *demand)
{
    const int32_t *shares = room->shares[demand_device_kind(demand)];
    int share = demand_device_share(demand);
    int64_t count = 0;
    if (demand->devices) {
        count = demand->devices & ~pool_offer(pool, room, demand, share) ? 0 : WHOLE_DEVICE;
        DEVICE_SET_FOREACH(id, demand->devices)
            count = MIN(count, MAX(shares[id], 0) / share);
    } else if (share < WHOLE_DEVICE) {
        DeviceSet offer = pool_offer(pool, room, demand, share);
        DEVICE_SET_FOREACH(id, offer)
            count += shares[id] / share;
    } else {
        for (const Batch *batch = pool->batches; batch < pool->batches + pool->batch_count; batch++) {
            DeviceSet offer = batch_offer(batch, room, demand, share);
            count += offer ? device_set_size(offer) / demand_device_count(demand) : 0;
        }
    }
    return count;
}

int64_t pools_count_room_fully(const Pools *pools, size_t index, const Room *room, const Demand *demand,
                               int64_t limit)
{
    const Pool *pool = &pools->list[index];
    Resources amount = demand->amount;
    int64_t count = demand_device_count(demand) > 0 ? count_by_devices(pool, room, demand) : limit;
    if (count == 0 || !pool_is_open_to(pool, demand) || (pool->is_drained && !pools->with_drained))
        return 0;
    count = MIN(count, limit);
    if (count > 1 && amount.millicores > 0)
        count = MIN(count, room->millicores / amount.millicores);
    if (count > 1 && amount.memory > 0)
        count = MIN(count, room->memory / amount.memory);
    return count;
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
    const Batch *batch = pool->batches;
    while (batch->kind != device->kind || batch->model->name != device->model)
        batch++;
    return batch->devices;
}

void room_charge(Room *room, const Demand *demand, DeviceSet devices, int sign)
{
    room->millicores -= sign * demand->amount.millicores;
    room->memory -= sign * demand->amount.memory;
    for (; devices; devices &= devices - 1)
        add_share(room, demand_device_kind(demand), __builtin_ctzll(devices),
                  -sign * demand_device_share(demand));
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
        room->untouched[kind] &= limit->untouched[kind];
        for (int id = 0; id < DEVICE_ID_LIMIT; id++)
            room->shares[kind][id] = MIN(room->shares[kind][id], limit->shares[kind][id]);
    }
}

void room_close(Room *room)
{
    *room = (Room){.millicores = INT64_MIN / 2, .memory = INT64_MIN / 2};
    for (int kind = 0; kind < DEVICE_KIND_COUNT; kind++) {
        for (int id = 0; id < DEVICE_ID_LIMIT; id++)
            room->shares[kind][id] = INT32_MIN / 2;
    }
}
