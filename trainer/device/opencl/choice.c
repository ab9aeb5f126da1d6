/* All GPUs of a run are of one platform, which is one driver, since two drivers may show the same card. */
#include "device/opencl/choice.h"

#include <string.h>

#include "base/text.h"

#define MASK_VARIABLE "CUDA_VISIBLE_DEVICES"
#define PLATFORM_VARIABLE "STOKER_OPENCL_PLATFORM"
#define TYPE_VARIABLE "STOKER_OPENCL_TYPE"

enum {
    MOST_PLATFORMS = 32,
    MOST_DEVICES = 256,
    MOST_TEXT = 1024,
    DEVICE_UUID = 0x106A, /* of cl_khr_device_uuid */
    UUID_SIZE = 16,
};

/* Among platforms, from the least wanted. */
typedef enum Preference {
    PREFERENCE_NONE,
    PREFERENCE_TOO_OLD, /* as Mesa's Clover, which often shows a card beside a better driver */
    PREFERENCE_INTEGRATED,
    PREFERENCE_DISCRETE,
    PREFERENCE_NVIDIA, /* whose cards are those that Stoker hands out */
} Preference;

/* Drivers that hide cards by themselves, and the variables by which they do. */
static const struct {
    const char *vendor;
    const char *variable;
} own_masks[] = {
    {"NVIDIA", MASK_VARIABLE},
    {"Advanced Micro Devices", "ROCR_VISIBLE_DEVICES"},
    {"Advanced Micro Devices", "GPU_DEVICE_ORDINAL"},
    {"Intel", "ZE_AFFINITY_MASK"},
};

static char *platform_text(cl_platform_id platform, cl_platform_info what)
{
    char text[MOST_TEXT] = "";
    (void)api.clGetPlatformInfo(platform, what, sizeof text - 1, text, NULL);
    return text_escape(g_strstrip(text));
}

char *choice_device_name(cl_device_id device)
{
    char text[MOST_TEXT] = "";
    (void)api.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text - 1, text, NULL);
    return text_escape(g_strstrip(text));
}

static bool has_word(const char *text, const char *word)
{
    return strcasestr(text, word);
}

static GPtrArray *devices_of(cl_platform_id platform, cl_device_type type)
{
    cl_device_id found[MOST_DEVICES];
    cl_uint count = 0;
    if (api.clGetDeviceIDs(platform, type, MOST_DEVICES, found, &count) != CL_SUCCESS)
        count = 0;
    GPtrArray *devices = g_ptr_array_new();
    for (size_t index = 0; index < MIN(count, MOST_DEVICES); index++)
        g_ptr_array_add(devices, found[index]);
    return devices;
}

/* As nvidia-smi writes it, or empty if the driver does not say. */
static char *uuid_of(cl_device_id device)
{
    uint8_t bytes[UUID_SIZE];
    if (api.clGetDeviceInfo(device, DEVICE_UUID, sizeof bytes, bytes, NULL) != CL_SUCCESS)
        return g_strdup("");
    GString *text = g_string_new("GPU-");
    for (size_t index = 0; index < UUID_SIZE; index++)
        g_string_append_printf(text, index >= 4 && index <= 10 && index % 2 == 0 ? "-%02x" : "%02x",
                               bytes[index]);
    return g_string_free(text, FALSE);
}

/* By its number, or by a start of its UUID that no other has. */
static cl_device_id find_device(const GPtrArray *devices, const char *entry)
{
    uint64_t number = 0;
    if (g_ascii_string_to_unsigned(entry, 10, 0, MOST_DEVICES, &number, NULL))
        return number < devices->len ? devices->pdata[number] : NULL;
    cl_device_id found = NULL;
    size_t matches = 0;
    for (size_t index = 0; strlen(entry) > strlen("GPU-") && index < devices->len; index++) {
        g_autofree char *uuid = uuid_of(devices->pdata[index]);
        if (g_ascii_strncasecmp(uuid, entry, strlen(entry)) == 0) {
            found = devices->pdata[index];
            matches++;
        }
    }
    return matches == 1 ? found : NULL;
}

/* Slurm gives every vendor's variable the same list, which must not be applied twice. */
static bool driver_applies(cl_platform_id platform, const char *mask)
{
    g_autofree char *vendor = platform_text(platform, CL_PLATFORM_VENDOR);
    for (size_t index = 0; index < G_N_ELEMENTS(own_masks); index++) {
        if (has_word(vendor, own_masks[index].vendor) &&
            g_strcmp0(g_getenv(own_masks[index].variable), mask) == 0)
            return true;
    }
    return false;
}

/* As in CUDA, the list ends before the first entry that names no card, or one for the second time. */
static GPtrArray *visible_devices(cl_platform_id platform, cl_device_type type)
{
    g_autoptr(GPtrArray) devices = devices_of(platform, type);
    const char *mask = g_getenv(MASK_VARIABLE);
    g_auto(GStrv) entries = mask ? g_strsplit(mask, ",", -1) : NULL;
    if (!mask || (driver_applies(platform, mask) && devices->len <= g_strv_length(entries)))
        return g_steal_pointer(&devices);
    GPtrArray *visible = g_ptr_array_new();
    for (char **entry = entries; *entry; entry++) {
        cl_device_id device = find_device(devices, g_strstrip(*entry));
        if (!device || g_ptr_array_find(visible, device, NULL))
            break;
        g_ptr_array_add(visible, device);
    }
    return visible;
}

static Preference preference(cl_platform_id platform, const GPtrArray *devices)
{
    if (devices->len == 0)
        return PREFERENCE_NONE;
    g_autofree char *vendor = platform_text(platform, CL_PLATFORM_VENDOR);
    char version[MOST_TEXT] = "";
    cl_bool is_integrated = CL_FALSE;
    cl_device_id first = devices->pdata[0];
    (void)api.clGetDeviceInfo(first, CL_DEVICE_VERSION, sizeof version - 1, version, NULL);
    (void)api.clGetDeviceInfo(first, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof is_integrated, &is_integrated,
                              NULL);
    if (strverscmp(version, "OpenCL 1.2") < 0)
        return PREFERENCE_TOO_OLD;
    if (has_word(vendor, "NVIDIA"))
        return PREFERENCE_NVIDIA;
    return is_integrated ? PREFERENCE_INTEGRATED : PREFERENCE_DISCRETE;
}

static size_t count_devices(cl_platform_id platform, cl_device_type type)
{
    g_autoptr(GPtrArray) devices = devices_of(platform, type);
    return devices->len;
}

static bool report_none(const cl_platform_id *platforms, size_t count, cl_device_type type, GError **error)
{
    const char *const filters[] = {MASK_VARIABLE, PLATFORM_VARIABLE, TYPE_VARIABLE};
    g_autoptr(GString) text = g_string_new("there is no GPU to use");
    for (size_t index = 0; index < G_N_ELEMENTS(filters); index++) {
        g_autofree char *value = g_getenv(filters[index]) ? text_excerpt(g_getenv(filters[index])) : NULL;
        if (value)
            g_string_append_printf(text, ", with %s='%s'", filters[index], value);
    }
    g_string_append(text,
                    count ? "; OpenCL has" : "; OpenCL finds no driver in /etc/OpenCL/vendors that has one");
    size_t suitable = 0;
    for (size_t index = 0; index < count; index++) {
        g_autofree char *name = platform_text(platforms[index], CL_PLATFORM_NAME);
        g_string_append_printf(text, "%s '%s' (GPUs: %zu, CPUs: %zu)", index ? "," : "", name,
                               count_devices(platforms[index], CL_DEVICE_TYPE_GPU),
                               count_devices(platforms[index], CL_DEVICE_TYPE_CPU));
        suitable += count_devices(platforms[index], type);
    }
    const char *advice = suitable ? "change that setting" : "install your card's OpenCL driver";
    if (g_strcmp0(g_getenv(MASK_VARIABLE), "") == 0)
        advice = "give the job a GPU, as with `stoker run -g 1`";
    return error_set(error, ERROR_NOT_FOUND, "%s; %s, or use --use_gpu=false", text->str, advice);
}

static bool read_type(cl_device_type *ret_type, GError **error)
{
    const char *text = g_getenv(TYPE_VARIABLE);
    bool wants_cpu = text && g_ascii_strcasecmp(text, "cpu") == 0;
    if (text && *text && !wants_cpu && g_ascii_strcasecmp(text, "gpu") != 0) {
        g_autofree char *excerpt = text_excerpt(text);
        return error_set(error, ERROR_INVALID, TYPE_VARIABLE " cannot be '%s'; use gpu or cpu", excerpt);
    }
    *ret_type = wants_cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
    return true;
}

bool choice_make(Choice *ret_choice, GError **error)
{
    cl_device_type type = 0;
    if (!read_type(&type, error))
        return false;
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (api.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    count = MIN(count, MOST_PLATFORMS);

    const char *wanted = g_getenv(PLATFORM_VARIABLE);
    cl_platform_id best = NULL;
    Preference best_preference = PREFERENCE_NONE;
    for (size_t index = 0; index < count; index++) {
        g_autofree char *name = platform_text(platforms[index], CL_PLATFORM_NAME);
        g_autoptr(GPtrArray) devices = visible_devices(platforms[index], type);
        Preference own = preference(platforms[index], devices);
        if (own > best_preference && (!wanted || has_word(name, wanted))) {
            best = platforms[index];
            best_preference = own;
        }
    }
    if (!best)
        return report_none(platforms, count, type, error);
    *ret_choice = (Choice){best, visible_devices(best, type)};
    return true;
}
