/* Finds the node's Ascend NPUs by their device nodes. */
#pragma once

#include "wire/buffer.h"
#include "wire/device.h"

/* Those that this user may open. */
DeviceSet ascend_find(void);
/* Adds NODE_DEVICE, NODE_NPU_NODE and NODE_NPU_FILE (wire/link.h). */
void ascend_describe(Buffer *facts);
/* Of the NPU's own network port, to be freed; NULL if it has none. */
char *ascend_address(int id);
/* For a container's own /dev. The driver gives a container every NPU that it finds there, and then refuses
 * those to all others. */
void ascend_remove_others(DeviceSet kept);
