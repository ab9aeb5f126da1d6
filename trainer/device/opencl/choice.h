/* Which of the machine's OpenCL devices are this process's GPUs, and in which order. */
#pragma once

#include "device/opencl/api.h"

typedef struct Choice {
    cl_platform_id platform;
    GPtrArray *devices; /* of cl_device_id; never empty */
} Choice;

/* Goes by STOKER_OPENCL_PLATFORM, STOKER_OPENCL_TYPE and CUDA_VISIBLE_DEVICES. */
bool choice_make(Choice *ret_choice, GError **error);
/* To be freed. */
char *choice_device_name(cl_device_id device);
