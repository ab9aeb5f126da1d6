/* The values that speak of GPUs. */
#pragma once

#include "spec/config.h"
#include "spec/schema.h"
#include "wire/plan.h"

#define GPU_MODEL_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_. "

enum {
    GPU_COUNT_LIMIT = PLAN_GPU_LIMIT, /* of one task, and of one machine */
    GPU_MODEL_LIMIT = 64,             /* bytes */
};

/* "4" or "A100:4". It fills two fields, so its field is the whole JobSpec. */
extern const ValueType gpu_request_type;
/* A list of {model, count}. The field is a `char **` with the model of each card. */
extern const ValueType gpu_list_type;

const char *gpu_lock_folder(const CloudConfig *cloud);
