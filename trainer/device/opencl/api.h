/* OpenCL 1.2 and CLBlast. Both are loaded on first use, so a machine without GPUs needs neither. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>

#include "base/error.h"

#define OPENCL_FUNCTIONS(X)      \
    X(clBuildProgram)            \
    X(clCreateBuffer)            \
    X(clCreateCommandQueue)      \
    X(clCreateContext)           \
    X(clCreateKernel)            \
    X(clCreateProgramWithSource) \
    X(clEnqueueFillBuffer)       \
    X(clEnqueueMapBuffer)        \
    X(clEnqueueNDRangeKernel)    \
    X(clEnqueueReadBuffer)       \
    X(clEnqueueWriteBuffer)      \
    X(clFinish)                  \
    X(clFlush)                   \
    X(clGetDeviceIDs)            \
    X(clGetDeviceInfo)           \
    X(clGetPlatformIDs)          \
    X(clGetPlatformInfo)         \
    X(clGetProgramBuildInfo)     \
    X(clReleaseMemObject)        \
    X(clSetKernelArg)

#define CLBLAST_FUNCTIONS(X)      \
    X(CLBlastSGemmTempBufferSize) \
    X(CLBlastSgemmStridedBatched) \
    X(CLBlastSgemmWithTempBuffer)

typedef struct Api {
#define MEMBER(name) __typeof__(name) *name;
    OPENCL_FUNCTIONS(MEMBER)
    CLBLAST_FUNCTIONS(MEMBER)
#undef MEMBER
} Api;

extern Api api;

bool api_load_opencl(GError **error);
bool api_load_clblast(GError **error);
/* What a status of either library means to a user. To be freed. */
char *api_explain(cl_int status);
