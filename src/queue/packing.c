#include "queue/packing.h"

enum {
    RETREAT_LIMIT = 256,
};

typedef struct Step {
    const Demand *demand;
    int64_t rank;
} Step;

typedef struct Search {
    const Pools *pools;
    Room *rooms;
    GHashTable *barred;
    Step *steps; /* the tasks, in the order in which they are seated */
    Spot *spots; /* by rank */
    int64_t seated;
} Search;

static int compare_by_difficulty(const void *left_step, const void *right_step)
{
    const Demand *left = ((const Step *)left_step)->demand;
    const Demand *right = ((const Step *)right_step)->demand;
    int order = COMPARE(right->devices != 0, left->devices != 0);
    order = order ? order : COMPARE(right->pool != NULL, left->pool != NULL);
    order = order ? order : COMPARE(right->model != NULL, left->model != NULL);
    order = order ? order : COMPARE(right->amount.npus, left->amount.npus);
    order = order ? order : COMPARE(right->amount.milligpus, left->amount.milligpus);
    order = order ? order : COMPARE(right->amount.millicores, left->amount.millicores);
    order = order ? order : COMPARE(right->amount.memory, left->amount.memory);
    return order ? order : COMPARE(((const Step *)left_step)->rank, ((const Step *)right_step)->rank);
}

static Step *list_steps(Need need, int64_t count)
{
    Step *steps = g_new(Step, count);
    const Demand *demand = need.demands;
    int64_t end = demand->count;
    for (int64_t rank = 0; rank < count; rank++) {
        while (rank == end) {
            demand++;
            end += demand->count;
        }
        steps[rank] = (Step){demand, rank};
    }
    if (need.demand_count > 1)
        qsort(steps, count, sizeof(Step), compare_by_difficulty);
    return steps;
}

/* So that other cards stay whole. */
static DeviceSet choose_fullest(const Room *room, DeviceSet offer)
{
    const int32_t *shares = room->shares[DEVICE_GPU];
    int fullest = device_set_next(offer, 0);
    DEVICE_SET_FOREACH(id, offer) {
        if (shares[id] < shares[fullest])
            fullest = id;
    }
    return device_set_of(fullest);
}

/* The best connected, of the first model of which there are enough. */
static DeviceSet choose_whole(const Pool *pool, const Demand *demand, DeviceSet offer)
{
    DeviceSet chosen = 0;
    for (size_t index = 0; index < pool->devices->len && !chosen; index++) {
        const PoolDevice *device = pool_device(pool, index);
        if (device->kind != demand_device_kind(demand) || !(offer & device_set_of(device->id)))
            continue;
        DeviceSet alike = offer & pool_devices_like(pool, device);
        chosen = device_set_choose(alike, demand_device_count(demand), &pool->closeness[device->kind]);
        offer &= ~alike;
    }
    return chosen;
}

/* Empty if the room has not enough. */
static DeviceSet choose_devices(const Pool *pool, const Room *room, const Demand *demand)
{
    int share = demand_device_share(demand);
    DeviceSet offer = pool_offer(pool, room, demand, share);
    if (demand->devices)
        return (demand->devices & ~offer) ? 0 : demand->devices;
    return share < WHOLE_DEVICE ? choose_fullest(room, offer) : choose_whole(pool, demand, offer);
}

/* Seats the next task in the first pool from `*pool` on that has room, and leaves `*pool` there. */
static bool advance(Search *search, size_t *pool)
{
    const Step *step = &search->steps[search->seated];
    const Demand *demand = step->demand;
    bool wants_devices = demand_device_count(demand) > 0;
    for (; *pool < search->pools->count; ++*pool) {
        const Pool *candidate = &search->pools->list[*pool];
        Room *room = &search->rooms[*pool];
        if (!room_has_cores_and_memory(room, demand->amount) || !pool_is_open_to(candidate, demand))
            continue;
        if (search->barred && g_hash_table_contains(search->barred, candidate->name))
            continue;
        DeviceSet devices = wants_devices ? choose_devices(candidate, room, demand) : 0;
        if (wants_devices && !devices)
            continue;
        room_charge(room, demand, devices, 1);
        search->spots[step->rank] = (Spot){*pool, devices};
        search->seated++;
        return true;
    }
    return false;
}

/* Takes back the last task, and returns the pool that it was in. */
static size_t retreat(Search *search)
{
    const Step *step = &search->steps[--search->seated];
    Spot spot = search->spots[step->rank];
    room_charge(&search->rooms[spot.pool], step->demand, spot.devices, -1);
    return spot.pool;
}

/* Returns the most tasks that were seated together. If that is all, `spots` says where. */
static int64_t search_spots(const Pools *pools, Room *rooms, Need need, Spot *spots)
{
    int64_t count = need_task_count(need);
    g_autofree Step *steps = list_steps(need, count);
    Search search = {pools, rooms, need.barred, steps, spots, 0};
    int retreats_left = need.demand_count > 1 && pools->count > 1 ? RETREAT_LIMIT : 0;
    int64_t most = 0;
    size_t pool = 0;
    while (search.seated < count) {
        if (advance(&search, &pool)) {
            most = MAX(most, search.seated);
            /* A task like the last need not look where that found no room. */
            if (search.seated < count && steps[search.seated].demand != steps[search.seated - 1].demand)
                pool = 0;
        } else if (search.seated > 0 && retreats_left-- > 0) {
            pool = retreat(&search) + 1;
        } else {
            break;
        }
    }
    while (search.seated > 0)
        (void)retreat(&search);
    return most;
}

Spot *packing_find(const Pools *pools, Room *rooms, Need need)
{
    int64_t count = need_task_count(need);
    g_autofree Spot *spots = g_new0(Spot, count);
    return search_spots(pools, rooms, need, spots) == count ? g_steal_pointer(&spots) : NULL;
}

int64_t packing_count(const Pools *pools, Room *rooms, Need need)
{
    g_autofree Spot *spots = g_new0(Spot, need_task_count(need));
    return search_spots(pools, rooms, need, spots);
}

bool packing_is_possible(const Pools *pools, Room *rooms, Need need)
{
    return packing_count(pools, rooms, need) == need_task_count(need);
}

static bool is_overdrawn(const Room *room, const Demand *demand, DeviceSet devices)
{
    const int32_t *shares = room->shares[demand_device_kind(demand)];
    DEVICE_SET_FOREACH(id, devices) {
        if (shares[id] < 0)
            return true;
    }
    return (demand->amount.millicores > 0 && room->millicores < 0) ||
           (demand->amount.memory > 0 && room->memory < 0);
}

bool packing_fits(Room *rooms, Need need, const Spot *spots)
{
    bool fits = true;
    rooms_charge(rooms, need, spots, 1);
    const Spot *spot = spots;
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        for (int64_t index = 0; index < demand->count; index++, spot++)
            fits = fits && !is_overdrawn(&rooms[spot->pool], demand, spot->devices);
    }
    rooms_charge(rooms, need, spots, -1);
    return fits;
}
