/* The values that speak of GPUs and NPUs. */
#pragma once

#include "spec/schema.h"
#include "wire/device.h"

#define DEVICE_MODEL_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_. "

enum {
    DEVICE_MODEL_LIMIT = 64, /* bytes */
};

/* What one task asks for, of one kind. All zeros is nothing. */
typedef struct DeviceRequest {
    int64_t milli; /* thousandths: whole devices, or a part of one GPU */
    char *model;   /* NULL for any */
    DeviceSet ids; /* exactly these; or 0 for any */
} DeviceRequest;

/* "4", "A100:4", "device=0,2" or a list of ids; for GPUs also "0.5". The field is a DeviceRequest. */
extern const ValueType gpu_request_type;
extern const ValueType npu_request_type;
/* A list of {model, count}. The field is a `char **` with the model of each device. */
extern const ValueType device_list_type;

/* How many devices the task sees. */
int device_request_count(const DeviceRequest *request);
