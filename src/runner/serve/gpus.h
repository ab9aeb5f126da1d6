/* Finds the node's NVIDIA cards in the driver's files, which costs nothing and wakes no card. */
#pragma once

#include "wire/buffer.h"

/* Adds NODE_GPU and NODE_VISIBLE_GPUS (wire/link.h). */
void gpus_describe(Buffer *reply);
