/* The GPUs and NPUs that Stoker may hand out on one machine. Pure. */
#pragma once

#include "spec/config.h"
#include "wire/buffer.h"

typedef struct Device {
    const char *model; /* interned, like the next */
    const char *uuid;  /* or NULL */
    uint8_t closeness[DEVICE_ID_LIMIT];
} Device;

/* Those of one kind. */
typedef struct Stock {
    DeviceSet present;
    DeviceSet offered;               /* the same, less those that the kind's mask hides there */
    Device devices[DEVICE_ID_LIMIT]; /* by id */
} Stock;

typedef struct Inventory {
    Stock stocks[DEVICE_KIND_COUNT];
} Inventory;

/* From a reply to LINK_INSPECT and what the cloud declares; to be freed. NULL if there is no device at all.
 */
Inventory *inventory_new(const CloudConfig *config, Bytes facts);
