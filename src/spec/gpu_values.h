/* The values that speak of GPUs. */
#pragma once

#include "spec/schema.h"

enum {
    GPU_COUNT_LIMIT = 64, /* of one task, and of one machine */
    GPU_MODEL_LIMIT = 64, /* bytes */
};

/* "4" or "A100:4". It fills two fields, so its field is the whole JobSpec. */
extern const ValueType gpu_request_type;
