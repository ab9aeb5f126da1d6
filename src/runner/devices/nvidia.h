/* Finds the node's NVIDIA GPUs, by running the probe (nvml_probe.c) that this program carries. */
#pragma once

#include <sys/types.h>

#include "wire/buffer.h"
#include "wire/device.h"

/* The library's path, for a node whose loader does not find it. */
#define NVML_VARIABLE "STOKER_NVML"

/* With this argument and a list of ids or UUIDs, with commas, the probe stays, and answers each byte on its
 * stdin with one GpuReading. */
#define NVML_METER_OPTION "--meter"

/* Each is empty if it is not known. */
typedef struct DriverVersions {
    char driver[80];
    char cuda[16];
} DriverVersions;

typedef struct GpuReading {
    int64_t count;                /* of the cards that have answered */
    int64_t memory;               /* bytes in use, on all together */
    int64_t cost;                 /* the microseconds of CPU that this reading took */
    uint8_t use[DEVICE_ID_LIMIT]; /* percent, of each */
    DriverVersions versions;
} GpuReading;

bool nvidia_has_driver(void);
/* For a child whose stdin and stdout are in place. */
_Noreturn void nvidia_become_meter(const char *cards);

/* Returns the descriptor that the report comes from, or -1. The probe is a child, which ends within a time
 * limit. An empty report means that there is no card, or that the probe was killed. */
int nvidia_probe_start(bool with_closeness, pid_t *ret_pid);
/* Reads once. False at the report's end. */
bool nvidia_probe_read(int descriptor, Buffer *report);

/* Adds NODE_DEVICE or NODE_GPU_TROUBLE (wire/link.h), and waits for them. With no driver it starts nothing.
 */
void nvidia_describe(bool with_closeness, Buffer *facts);
