/* Matrix products, by OpenBLAS. It reads its settings as it is loaded, so it is loaded here and not linked.
 */
#include <cblas.h>

#include "base/library.h"
#include "device/cpu/kernels.h"

static __typeof__(cblas_sgemm) *sgemm;

/* OpenBLAS goes by a list of models, and gives a processor that is newer than itself its slowest kernels. */
static const char *core_type(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"))
        return "SkylakeX";
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return "Haswell";
#endif
    return NULL;
}

/* Returns whether the variable is ours to remove. */
static bool suggest(const char *variable, const char *value)
{
    return value && !g_getenv(variable) && g_setenv(variable, value, TRUE);
}

bool cpu_prepare(GError **error)
{
    if (sgemm)
        return true;
    void (*set_threads)(int count) = NULL;
    const LibraryFunction functions[] = {
        {"openblas_set_num_threads", &set_threads},
        {"cblas_sgemm", &sgemm},
        {0},
    };
    bool chose_threads = suggest("OPENBLAS_NUM_THREADS", "1");
    bool chose_core = suggest("OPENBLAS_CORETYPE", core_type());
    bool loaded = library_load("libopenblas.so.0", functions, "install OpenBLAS (libopenblas0)", error);
    if (chose_threads)
        g_unsetenv("OPENBLAS_NUM_THREADS");
    if (chose_core)
        g_unsetenv("OPENBLAS_CORETYPE");
    if (loaded && set_threads)
        set_threads(1);
    return loaded;
}

void cpu_multiply(Device *device, Target target, Matrix left, Matrix right, Transposition transposition)
{
    Matrix result = target.matrix;
    int64_t depth = transposition == TRANSPOSE_LEFT ? left.rows : left.columns;
    if (depth == 0 && !target.adds)
        cpu_fill(device, result, 0);
    if (depth == 0 || matrix_count(result) == 0)
        return;
    sgemm(CblasRowMajor, transposition == TRANSPOSE_LEFT ? CblasTrans : CblasNoTrans,
          transposition == TRANSPOSE_RIGHT ? CblasTrans : CblasNoTrans, result.rows, result.columns, depth, 1,
          left.data, left.stride, right.data, right.stride, target.adds ? 1 : 0, result.data, result.stride);
}
