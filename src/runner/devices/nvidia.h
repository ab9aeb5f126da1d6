/* Finds the node's NVIDIA GPUs, by running the probe (nvml_probe.c) that this program carries. */
#pragma once

#include <sys/types.h>

#include "wire/buffer.h"

/* The library's path, for a node whose loader does not find it. */
#define NVML_VARIABLE "STOKER_NVML"

/* Returns the descriptor that the report comes from, or -1. The probe is a child, which ends within a time
 * limit. An empty report means that there is no card, or that the probe was killed. */
int nvidia_probe_start(bool with_closeness, pid_t *ret_pid);
/* Reads once. False at the report's end. */
bool nvidia_probe_read(int descriptor, Buffer *report);

/* Adds NODE_DEVICE or NODE_GPU_TROUBLE (wire/link.h), and waits for them. With no driver it starts nothing.
 */
void nvidia_describe(bool with_closeness, Buffer *facts);
