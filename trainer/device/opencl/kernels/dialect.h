/* All that differs between OpenCL C 1.2 and CUDA, and the notation of the kernels. They use the names that C
 * and CUDA have for mathematics. */
#pragma once

#include "device/opencl/kernels/arguments.h"

#ifdef __OPENCL_C_VERSION__

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1)))
#define INLINED static inline
#define GLOBAL __global
#define SHARED __local
#define SHARED_ARRAY(type, name) __local type name[GROUP_SIZE]
#define LANE ((int)get_local_id(0))
#define GROUP ((int)get_group_id(0))
#define GROUP_COUNT ((int)get_num_groups(0))
#define AWAIT_GROUP() barrier(CLK_LOCAL_MEM_FENCE)

#define copysignf(size, side) copysign(size, side)
#define expf(x) exp(x)
#define expm1f(x) expm1(x)
#define fabsf(x) fabs(x)
#define fmaxf(left, right) fmax(left, right)
#define log1pf(x) log1p(x)
#define logf(x) log(x)
#define powf(base, power) pow(base, power)
#define sqrtf(x) sqrt(x)

#else

#define KERNEL extern "C" __global__ __launch_bounds__(GROUP_SIZE)
#define INLINED static inline __device__
#define GLOBAL
#define SHARED
#define SHARED_ARRAY(type, name) __shared__ type name[GROUP_SIZE]
#define LANE ((int)threadIdx.x)
#define GROUP ((int)blockIdx.x)
#define GROUP_COUNT ((int)gridDim.x)
#define AWAIT_GROUP() __syncthreads()

#endif

#define exponential(x) expf(x)

/* A matrix is two parameters. */
#define MATRIX(name) GLOBAL float *name##_buffer, View name
#define IS_THERE(name) (name.rows > 0)
#define COUNT(name) (name.rows * name.columns)
#define AT(name, row, column) name##_buffer[name.first + (int)(row)*name.stride + (int)(column)]
/* Counting along the rows. */
#define NTH(name, index) AT(name, (index) / name.columns, (index) % name.columns)
/* The same, quicker, for a matrix without gaps. */
#define FLAT(name, index) name##_buffer[name.first + (int)(index)]

/* Shares the indices below `count` among all the lanes, so that neighbours read neighbouring numbers. */
#define FOR_EACH(index, count)                                                  \
    for (unsigned index = GROUP * GROUP_SIZE + LANE; index < (unsigned)(count); \
         index += GROUP_COUNT * GROUP_SIZE)

/* A target that is not added to may hold anything, a NaN too. */
INLINED void put(GLOBAL float *place, int adds, float number)
{
    *place = adds ? *place + number : number;
}
