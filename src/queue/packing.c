#include "queue/packing.h"

enum {
    RETREAT_LIMIT = 256,
    STRIDE = 1000003, /* a prime, above any number of pools */
};

typedef struct Step {
    const Demand *demand;
    int64_t rank;
    size_t place; /* once it is seated */
} Step;

typedef struct Search {
    const Pools *pools;
    const Place *places;
    size_t place_count;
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
        steps[rank] = (Step){demand, .rank = rank};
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
static DeviceSet choose_whole(const Pool *pool, const Room *room, const Demand *demand)
{
    DeviceSet chosen = 0;
    for (const Batch *batch = pool->batches; batch < pool->batches + pool->batch_count && !chosen; batch++)
        chosen = device_set_choose(batch_offer(batch, room, demand, WHOLE_DEVICE),
                                   demand_device_count(demand), &pool->closeness[batch->kind]);
    return chosen;
}

/* In a room that has enough. */
static DeviceSet choose_devices(const Pool *pool, const Room *room, const Demand *demand)
{
    int share = demand_device_share(demand);
    if (demand->devices || share == 0)
        return demand->devices;
    return share < WHOLE_DEVICE ? choose_fullest(room, pool_offer(pool, room, demand, share))
                                : choose_whole(pool, room, demand);
}

/* Seats the next task in the first place from `*index` on that has room, and leaves `*index` there. */
static bool advance(Search *search, size_t *index)
{
    Step *step = &search->steps[search->seated];
    for (; *index < search->place_count; ++*index) {
        Place place = search->places[*index];
        if (pools_count_room(search->pools, place.pool, place.room, step->demand, 1) == 0)
            continue;
        DeviceSet devices = choose_devices(&search->pools->list[place.pool], place.room, step->demand);
        room_charge(place.room, step->demand, devices, 1);
        search->spots[step->rank] = (Spot){place.pool, devices};
        step->place = *index;
        search->seated++;
        return true;
    }
    return false;
}

/* Takes back the last task, and returns the place that it was in. */
static size_t retreat(Search *search)
{
    const Step *step = &search->steps[--search->seated];
    room_charge(search->places[step->place].room, step->demand, search->spots[step->rank].devices, -1);
    return step->place;
}

/* Returns the most tasks that were seated together. If that is all, `spots` says where. */
static int64_t search_spots(const Pools *pools, const Place *places, size_t place_count, Need need,
                            Spot *spots)
{
    int64_t count = need_task_count(need);
    g_autofree Step *steps = list_steps(need, count);
    Search search = {pools, places, place_count, steps, spots, 0};
    int retreats_left = need.demand_count > 1 && place_count > 1 ? RETREAT_LIMIT : 0;
    int64_t most = 0;
    size_t place = 0;
    while (search.seated < count) {
        if (advance(&search, &place)) {
            most = MAX(most, search.seated);
            /* A task like the last need not look where that found no room. */
            if (search.seated < count && steps[search.seated].demand != steps[search.seated - 1].demand)
                place = 0;
        } else if (search.seated > 0 && retreats_left-- > 0) {
            place = retreat(&search) + 1;
        } else {
            break;
        }
    }
    while (search.seated > 0)
        (void)retreat(&search);
    return most;
}

static Place *list_places(const Pools *pools, Room *rooms, Need need, size_t *ret_count)
{
    Place *places = g_new(Place, pools->count);
    size_t count = 0;
    for (size_t pool = 0; pool < pools->count; pool++) {
        if (!need_is_barred_from(need, pools->list[pool].name))
            places[count++] = (Place){pool, &rooms[pool]};
    }
    *ret_count = count;
    return places;
}

Spot *packing_find_among(const Pools *pools, const Place *places, size_t place_count, Need need)
{
    int64_t count = need_task_count(need);
    g_autofree Spot *spots = g_new(Spot, count);
    return search_spots(pools, places, place_count, need, spots) == count ? g_steal_pointer(&spots) : NULL;
}

Spot *packing_find(const Pools *pools, Room *rooms, Need need)
{
    size_t count = 0;
    g_autofree Place *places = list_places(pools, rooms, need, &count);
    return packing_find_among(pools, places, count, need);
}

/* Tasks that are alike need not be seated to be counted. Like machines tend to be neighbours, so leaping
 * about finds a suitable one sooner. */
static int64_t count_alike(const Pools *pools, const Room *rooms, Need need, const Demand *demand)
{
    int64_t count = 0;
    for (size_t step = 0; step < pools->count && count < demand->count; step++) {
        size_t pool = step * STRIDE % pools->count;
        int64_t here = pools_count_room(pools, pool, &rooms[pool], demand, demand->count - count);
        count += here > 0 && need_is_barred_from(need, pools->list[pool].name) ? 0 : here;
    }
    return count;
}

int64_t packing_count(const Pools *pools, Room *rooms, Need need)
{
    if (need.demand_count == 1)
        return count_alike(pools, rooms, need, need.demands);
    size_t count = 0;
    g_autofree Place *places = list_places(pools, rooms, need, &count);
    g_autofree Spot *spots = g_new(Spot, need_task_count(need));
    return search_spots(pools, places, count, need, spots);
}

bool packing_is_possible(const Pools *pools, Room *rooms, Need need)
{
    for (const Demand *demand = need.demands; demand < need.demands + need.demand_count; demand++) {
        if (count_alike(pools, rooms, need, demand) < demand->count)
            return false;
    }
    return need.demand_count == 1 || packing_count(pools, rooms, need) == need_task_count(need);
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
