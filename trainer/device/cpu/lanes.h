/* Vectors for the CPU's kernels.
 *
 * A function marked VECTORIZED is compiled for AVX2 with FMA and for the baseline, and the loader picks one.
 * What it calls must be INLINED to be compiled in both ways too. A build with sanitizers has the baseline
 * alone, so the tests run both. */
#pragma once

#include <glib.h>
#include <string.h>

#include "device/matrix.h"

#if !defined(__x86_64__) || defined(__clang__) || defined(__SANITIZE_ADDRESS__)
#define VECTORIZED
#elif __GNUC__ >= 12
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORIZED __attribute__((target_clones("avx2", "default")))
#endif

#ifdef __SANITIZE_ADDRESS__
#define INLINED static inline
#else
#define INLINED static inline __attribute__((always_inline))
#endif

enum {
    LANES = 8,
};

/* Image kernels work on eight planes at once, one in each lane, so that no shape of window needs code of its
 * own. */
typedef float Lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
typedef int32_t LaneMask __attribute__((vector_size(LANES * sizeof(int32_t))));

INLINED Lanes lanes_choose(LaneMask mask, Lanes yes, Lanes no)
{
    return (Lanes)((mask & (LaneMask)yes) | (~mask & (LaneMask)no));
}

/* Turns up to LANES planes, which are the rows, into a vector for each pixel. Further lanes are zero. */
void lanes_from_planes(Lanes *pixels, Matrix planes);
void lanes_to_planes(Target planes, const Lanes *pixels);
