/* Accelerators, as a node describes them, a plan offers them and a roster lists them. */
#pragma once

#include <stdint.h>

enum {
    DEVICE_ID_LIMIT = 64, /* of each kind, in one machine */
    WHOLE_DEVICE = 1000,  /* shares of a device are counted in thousandths */
};

typedef enum DeviceKind {
    DEVICE_GPU, /* NVIDIA's */
    DEVICE_NPU, /* Ascend's */
    DEVICE_KIND_COUNT,
} DeviceKind;

typedef enum DeviceField {
    DEVICE_KIND = 1,
    DEVICE_ID = 2, /* a GPU's number in nvidia-smi, or the N of an NPU's /dev/davinciN */
    DEVICE_MODEL = 3,
    DEVICE_UUID = 4,      /* text: of a GPU that NVML has seen */
    DEVICE_CLOSENESS = 5, /* bytes: its row of a Closeness, perhaps cut short */
    DEVICE_ADDRESS = 6,   /* text: of an NPU's own network port */
    DEVICE_USER = 7,      /* a process that computes on it; 0 if the pid is not known */
} DeviceField;

/* Bit N stands for the device with id N. Each kind has ids of its own. */
typedef uint64_t DeviceSet;

/* For every two ids, how well those devices are connected; higher is better. */
typedef struct Closeness {
    uint8_t between[DEVICE_ID_LIMIT][DEVICE_ID_LIMIT];
} Closeness;

#define DEVICE_SET_FOREACH(id, set) \
    for (int id = device_set_next((set), 0); (id) < DEVICE_ID_LIMIT; (id) = device_set_next((set), (id) + 1))

/* Empty for an id that is out of range. */
DeviceSet device_set_of(int64_t id);
int device_set_size(DeviceSet set);
/* The lowest id from `first` on, or DEVICE_ID_LIMIT. */
int device_set_next(DeviceSet set, int first);
/* The best connected `count` of the available; of equals, those whose loss harms the rest least, and then the
 * lowest. Empty if there are too few. */
DeviceSet device_set_choose(DeviceSet available, int count, const Closeness *closeness);

/* "GPU" or "NPU". */
const char *device_kind_name(DeviceKind kind);
/* The variable that limits a process to some devices of the kind. */
const char *device_mask_variable(DeviceKind kind);
