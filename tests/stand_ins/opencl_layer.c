/* A layer of OpenCL's loader, which dresses PoCL's devices up as GPUs and watches what is asked of them.
 *
 *   STAND_IN_VENDOR   the platform's vendor
 *   STAND_IN_SHOWN    digits: the devices that the driver shows, in their order; by default all
 *   STAND_IN_INTEL    if set, a platform "Intel Graphics" comes first, with device 0 as integrated graphics
 *   STAND_IN_OLD      the device, other than 0, that has only OpenCL 1.1
 *   STAND_IN_MEMORY   bytes of each, of which a buffer may have a quarter
 *   STAND_IN_ROOM     bytes: a larger buffer finds no memory
 *
 * Device N is called "Card N", and its UUID is uuid(N) of harness/devices.py. At the exit it logs the
 * traffic. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEVICES = 10,
};

static cl_icd_dispatch next;
static cl_icd_dispatch own;
static cl_device_id devices[MOST_DEVICES];
static cl_platform_id pocl;
static cl_platform_id intel = (cl_platform_id)&pocl;
static atomic_size_t bytes_up;
static atomic_size_t bytes_down;
static atomic_size_t waits;

static cl_int answer(const void *data, size_t size, void *value, size_t *ret_size)
{
    if (value)
        memcpy(value, data, size);
    if (ret_size)
        *ret_size = size;
    return CL_SUCCESS;
}

static cl_ulong setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *found, cl_uint *ret_count)
{
    cl_int status = next.clGetPlatformIDs(1, &pocl, NULL);
    cl_uint count = getenv("STAND_IN_INTEL") ? 2 : 1;
    for (cl_uint index = 0; index < count && index < room; index++)
        found[index] = index + 1 < count ? intel : pocl;
    if (ret_count)
        *ret_count = count;
    return status;
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                                size_t *ret_size)
{
    const char *vendor = getenv("STAND_IN_VENDOR");
    if (platform == intel)
        return answer("Intel Graphics", sizeof "Intel Graphics", value, ret_size);
    if (what == CL_PLATFORM_VENDOR && vendor)
        return answer(vendor, strlen(vendor) + 1, value, ret_size);
    return next.clGetPlatformInfo(platform, what, room, value, ret_size);
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *found,
                          cl_uint *ret_count)
{
    const char *shown = platform == intel ? "0" : getenv("STAND_IN_SHOWN");
    cl_uint count = 0;
    cl_int status = next.clGetDeviceIDs(pocl, CL_DEVICE_TYPE_CPU, MOST_DEVICES, devices, &count);
    count = shown ? strlen(shown) : count;
    if (status != CL_SUCCESS || count == 0 || !(type & CL_DEVICE_TYPE_GPU))
        return CL_DEVICE_NOT_FOUND;
    for (cl_uint index = 0; index < count && index < room; index++)
        found[index] = devices[shown ? (cl_uint)(shown[index] - '0') : index];
    *ret_count = count;
    return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void *value,
                              size_t *ret_size)
{
    unsigned char number = 0;
    while (number + 1 < MOST_DEVICES && devices[number] != device)
        number++;
    char name[] = {'C', 'a', 'r', 'd', ' ', (char)('0' + number), 0};
    unsigned char uuid[] = {number, 0xe3, 0xf8, 0x22, 0x8c, 0x5f, 0x95, 0xa5,
                            0xb3,   0x79, 0x8d, 0xfd, 0xee, 0xfd, 0x77, 0x58};
    cl_ulong memory = setting("STAND_IN_MEMORY") / (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE ? 4 : 1);
    cl_bool is_integrated = getenv("STAND_IN_INTEL") && number == 0;
    if (what == CL_DEVICE_HOST_UNIFIED_MEMORY)
        return answer(&is_integrated, sizeof is_integrated, value, ret_size);
    if (what == CL_DEVICE_VERSION && number > 0 && number == setting("STAND_IN_OLD"))
        return answer("OpenCL 1.1 Mesa", sizeof "OpenCL 1.1 Mesa", value, ret_size);
    if (what == CL_DEVICE_NAME)
        return answer(name, sizeof name, value, ret_size);
    if (what == CL_DEVICE_UUID_KHR)
        return answer(uuid, sizeof uuid, value, ret_size);
    if (memory && (what == CL_DEVICE_GLOBAL_MEM_SIZE || what == CL_DEVICE_MAX_MEM_ALLOC_SIZE))
        return answer(&memory, sizeof memory, value, ret_size);
    return next.clGetDeviceInfo(device, what, room, value, ret_size);
}

static cl_context create_context(const cl_context_properties *properties __attribute__((unused)),
                                 cl_uint count, const cl_device_id *chosen,
                                 void (*notify)(const char *, const void *, size_t, void *), void *data,
                                 cl_int *ret_status)
{
    return next.clCreateContext(NULL, count, chosen, notify, data, ret_status);
}

/* A real driver too fails only when the buffer is first used. */
static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                          size_t offset, size_t size, cl_uint event_count, const cl_event *events,
                          cl_event *ret_event)
{
    if (setting("STAND_IN_ROOM") && size > setting("STAND_IN_ROOM"))
        return CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return next.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size, event_count, events,
                                    ret_event);
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           const void *data, cl_uint event_count, const cl_event *events, cl_event *ret_event)
{
    bytes_up += size;
    waits += blocks;
    return next.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, data, event_count, events,
                                     ret_event);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                          void *data, cl_uint event_count, const cl_event *events, cl_event *ret_event)
{
    bytes_down += size;
    waits += blocks;
    return next.clEnqueueReadBuffer(queue, buffer, blocks, offset, size, data, event_count, events,
                                    ret_event);
}

static cl_int finish(cl_command_queue queue)
{
    waits++;
    return next.clFinish(queue);
}

__attribute__((destructor)) static void log_traffic(void)
{
    fprintf(stderr, "traffic: up=%zu down=%zu waits=%zu\n", bytes_up + 0, bytes_down + 0, waits + 0);
}

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size __attribute__((unused)),
                      void *param_value, size_t *param_value_size_ret)
{
    cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, param_value, param_value_size_ret);
}

cl_int clInitLayer(cl_uint num_entries __attribute__((unused)), const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    next = *target_dispatch;
    own.clCreateContext = create_context;
    own.clGetPlatformIDs = get_platforms;
    own.clGetPlatformInfo = get_platform_info;
    own.clGetDeviceIDs = get_devices;
    own.clGetDeviceInfo = get_device_info;
    own.clEnqueueFillBuffer = fill_buffer;
    own.clEnqueueWriteBuffer = write_buffer;
    own.clEnqueueReadBuffer = read_buffer;
    own.clFinish = finish;
    *num_entries_ret = sizeof own / sizeof(void *);
    *layer_dispatch_ret = &own;
    return CL_SUCCESS;
}
