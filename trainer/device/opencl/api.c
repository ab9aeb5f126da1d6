#include "device/opencl/api.h"

#include "base/library.h"

#define ENTRY(name) {#name, &api.name},

Api api;

bool api_load_opencl(GError **error)
{
    const LibraryFunction functions[] = {OPENCL_FUNCTIONS(ENTRY){0}};
    return library_load("libOpenCL.so.1", functions,
                        "GPUs need OpenCL's loader (ocl-icd-libopencl1) and your card's OpenCL driver",
                        error);
}

bool api_load_clblast(GError **error)
{
    const LibraryFunction functions[] = {CLBLAST_FUNCTIONS(ENTRY){0}};
    return library_load("libclblast.so.1", functions, "GPUs need CLBlast 1.5 or later (libclblast1)", error);
}

char *api_explain(cl_int status)
{
    switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return g_strdup("out of memory; make the batch smaller, or share it among more GPUs");
    case CL_OUT_OF_RESOURCES:
        return g_strdup("out of memory or other resources, or the card has failed (CL_OUT_OF_RESOURCES)");
    case CL_OUT_OF_HOST_MEMORY:
        return g_strdup("the driver is out of the host's memory");
    case CL_DEVICE_NOT_AVAILABLE:
        return g_strdup("the card is not available; another process may have it to itself");
    default:
        return g_strdup_printf("status %d of OpenCL or CLBlast", status);
    }
}
