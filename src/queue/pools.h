/* The pools, and the accounts of what is left in them. The texts of a need must be interned (need_copy()). */
#pragma once

#include "queue/resources.h"

/* Less than nothing is left in an overcommitted pool, which still suits a task that needs none of it. */
typedef struct Room {
    int64_t millicores;
    int64_t memory;
    DeviceSet untouched[DEVICE_KIND_COUNT];             /* those of which it has all */
    int32_t shares[DEVICE_KIND_COUNT][DEVICE_ID_LIMIT]; /* thousandths of each device */
} Room;

/* One for each name, which remembers its last comparison: a search meets the same few in all pools. */
typedef struct DeviceModel {
    const char *name; /* interned, like the next */
    const char *asked;
    bool is_match;
} DeviceModel;

/* A pool's devices of one kind and model. */
typedef struct Batch {
    DeviceKind kind;
    DeviceModel *model;
    DeviceSet devices;
} Batch;

typedef struct Pool {
    const char *name;
    Resources capacity;
    bool is_drained;
    size_t batch_count;
    Batch *batches;
    GArray *devices;      /* of PoolDevice, with interned models */
    Closeness *closeness; /* for each kind; NULL without devices */
    int64_t task_count;
} Pool;

/* The three arrays have the same indexes. */
typedef struct Pools {
    size_t count;
    Pool *list;
    Room *whole; /* as if no task were there */
    Room *free;
    Resources used;
    GList *models;
    GList *drained;    /* interned names, of pools or not */
    bool with_drained; /* for a copy in which those count like any other */
} Pools;

/* A seat, as the queue keeps it. */
typedef struct Spot {
    size_t pool;
    DeviceSet devices;
} Spot;

void pools_clear(Pools *pools);
/* The pool's index, or `pools->count`. */
size_t pools_find(const Pools *pools, const char *name);
/* Adds it if need be, with no capacity. */
size_t pools_ensure(Pools *pools, const char *name);
void pools_resize(Pools *pools, const char *name, Resources capacity, const PoolDevice *devices);
void pools_drain(Pools *pools, const char *name, bool is_drained);
/* A copy of `whole` that has the withheld devices too; to be freed. */
Room *pools_with_withheld(const Pools *pools);
/* Enters a job's tasks in the accounts, or with a `sign` of -1 strikes them out. */
void pools_charge(Pools *pools, Need need, const Spot *spots, int sign);
Seat pools_describe_spot(const Pools *pools, const Demand *demand, Spot spot);

/* A pool with no capacity at all only accounts for the tasks that are there. */
bool pool_is_open_to(const Pool *pool, const Demand *demand);
/* Its devices of the demand's kind and model of which the room has at least `share`. */
DeviceSet pool_offer(const Pool *pool, const Room *room, const Demand *demand, int share);
/* The same of one batch. */
DeviceSet batch_offer(const Batch *batch, const Room *room, const Demand *demand, int share);
/* Its devices of that one's kind and model. */
DeviceSet pool_devices_like(const Pool *pool, const PoolDevice *device);
/* What the room has of the pool, with the parts of devices added up. Never less than nothing. */
Resources pool_add_up(const Pool *pool, const Room *room);
const PoolDevice *pool_device(const Pool *pool, size_t index);

/* Takes one task out of the room, or with a `sign` of -1 gives it back. */
void room_charge(Room *room, const Demand *demand, DeviceSet devices, int sign);
/* The same for all of a job's tasks, in an array with a room for each pool. */
void rooms_charge(Room *rooms, Need need, const Spot *spots, int sign);
/* Leaves no more of anything than `limit` has. */
void room_restrict(Room *room, const Room *limit);
/* Leaves it so far below nothing that no job's end brings it back. */
void room_close(Room *room);

/* Only for the next. */
int64_t pools_count_room_fully(const Pools *pools, size_t index, const Room *room, const Demand *demand,
                               int64_t limit);

/* For how many of the demand's tasks a room of that pool has room, up to `limit`. Searches spend their time
 * here, mostly on rooms that are plainly full. */
static inline int64_t pools_count_room(const Pools *pools, size_t index, const Room *room,
                                       const Demand *demand, int64_t limit)
{
    Resources amount = demand->amount;
    bool is_full = amount.millicores > MAX(room->millicores, 0) || amount.memory > MAX(room->memory, 0) ||
                   (amount.milligpus >= WHOLE_DEVICE && !room->untouched[demand_device_kind(demand)]);
    return is_full ? 0 : pools_count_room_fully(pools, index, room, demand, limit);
}
