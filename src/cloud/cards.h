/* The GPUs that Stoker may hand out on a site. */
#pragma once

#include "spec/plan_builder.h"

/* An array of Card, from the cloud's `gpus` or else the site's facts, less those that CUDA_VISIBLE_DEVICES
 * hides there. NULL if the machine has no card at all. */
GArray *cards_find(const CloudConfig *config, Bytes facts);
