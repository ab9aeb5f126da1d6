/* The part of a plan that gives a task its GPUs or NPUs. Pure. */
#pragma once

#include "spec/plan_builder.h"

/* Goes after the other variables, so that a task sees its own devices whatever it inherits. */
void plan_add_devices(const PlanInput *input, Buffer *plan);
/* Only the fields that list a machine's GPUs, their locks and their guests. */
void plan_offer_all_gpus(const CloudConfig *cloud, const Inventory *inventory, Buffer *plan);
const char *gpu_lock_folder(const CloudConfig *cloud);
