/* What is handed out, what is asked for, and where a task ends up. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/compare.h"
#include "wire/device.h"

typedef struct Resources {
    int64_t millicores;
    int64_t memory;
    int64_t milligpus;
    int64_t npus;
} Resources;

typedef struct PoolDevice {
    DeviceKind kind;
    int id; /* below DEVICE_ID_LIMIT */
    const char *model;
    bool is_withheld; /* in use without Stoker; no job starts on it, and none is refused for that */
    uint8_t closeness[DEVICE_ID_LIMIT]; /* to the others of its kind, by id; higher is better connected */
} PoolDevice;

/* Tasks that are alike, such as a role's. A task has GPUs or NPUs, all of one model: either whole ones, or
 * part of a single GPU. */
typedef struct Demand {
    int64_t count;
    Resources amount;  /* of each */
    const char *model; /* whole words of its name, in any case: "a100" for "NVIDIA A100-SXM4-80GB"; or NULL */
    DeviceSet devices; /* exactly these, as many as `amount` says; or 0 for any */
    const char *pool;  /* or NULL for any */
    const char *avoided; /* a pool, or NULL */
} Demand;

/* What a job asks for. Its tasks' ranks follow the order of the demands. */
typedef struct Need {
    Demand *demands;
    size_t demand_count;
    bool resumes; /* it names pools because its files are there */
    /* The names of pools that its user cannot reach just now; or NULL. The set is borrowed, and changes. */
    GHashTable *barred;
} Need;

/* Where one task is. */
typedef struct Seat {
    const char *pool;
    const char *model; /* its devices' full name, or NULL if it has none */
    DeviceSet devices;
} Seat;

Resources resources_plus(Resources left, Resources right);
Resources resources_times(Resources amount, int64_t factor);

/* How many devices one of its tasks is on, and how many thousandths it takes of each. */
static inline int demand_device_count(const Demand *demand)
{
    if (demand->amount.npus > 0)
        return (int)demand->amount.npus;
    return (int)((demand->amount.milligpus + WHOLE_DEVICE - 1) / WHOLE_DEVICE);
}

static inline int demand_device_share(const Demand *demand)
{
    return demand->amount.npus > 0 ? WHOLE_DEVICE : (int)MIN(demand->amount.milligpus, WHOLE_DEVICE);
}

static inline DeviceKind demand_device_kind(const Demand *demand)
{
    return demand->amount.npus > 0 ? DEVICE_NPU : DEVICE_GPU;
}

/* Whether `words`, which may be NULL, are whole words of the model's name. */
bool model_has_words(const char *model, const char *words);

int64_t need_task_count(Need need);
Resources need_total(Need need);
bool need_is_barred_from(Need need, const char *pool);
/* Both take copies. */
bool need_equal(Need left, Need right);
uint64_t need_hash(Need need);
uint64_t hash_mix(uint64_t hash, uint64_t value);
/* The copy's texts are interned, and it is to be cleared. */
Need need_copy(Need need);
void need_clear(Need *need);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Need, need_clear)
