/* A task's GPUs or NPUs. They belong to the whole process, as the one task does. */
#pragma once

#include "runner/task/supervisor.h"

/* Calls `taken` once the task has its devices, which may be at once or never; or ends the task. */
void devices_take(Supervisor *supervisor, void (*taken)(Supervisor *supervisor));
void devices_release(void);

/* A PLAN_DEVICE for each that the task has, with DEVICE_ID, DEVICE_UUID and DEVICE_ADDRESS. */
Bytes devices_held(void);
/* What VALUE_DEVICE_IDS and VALUE_DEVICE_MASK stand for. */
const char *devices_ids(void);
const char *devices_mask(void);
