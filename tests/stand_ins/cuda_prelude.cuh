/* What the CUDA toolkit's headers would declare of all that the kernels use, for a clang that has no toolkit.
 */
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(lanes) __attribute__((launch_bounds(lanes)))
#define INFINITY __builtin_inff()

#include <__clang_cuda_builtin_vars.h>

__device__ float copysignf(float, float), expf(float), expm1f(float), fabsf(float), fmaxf(float, float);
__device__ float log1pf(float), logf(float), powf(float, float), sqrtf(float);
__device__ int min(int, int), max(int, int);
