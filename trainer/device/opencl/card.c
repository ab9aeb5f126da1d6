/* Opens cards, and builds the kernels for each. */
#include "device/opencl/card.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embedded.h"
#include "base/text.h"
#include "device/opencl/choice.h"

enum {
    /* device.c asks for a little more than a matrix has. */
    ALLOCATION_MARGIN = 64,
    MOST_BUILD_LOG = 1 << 20,
    SHOWN_BUILD_LOG = 2000,
};

/* The kernels' files, each after those that it includes. */
extern const EmbeddedFile kernel_files[];

static Choice choice;
static Card **cards; /* by unit; NULL until opened */

bool cards_find(GError **error)
{
    if (!cards && api_load_opencl(error) && choice_make(&choice, error))
        cards = g_new0(Card *, choice.devices->len);
    return cards && api_load_clblast(error);
}

Card *card_at(size_t unit)
{
    return cards[unit];
}

static bool succeeded(const Card *card, cl_int status, const char *doing, GError **error)
{
    if (status == CL_SUCCESS)
        return true;
    g_autofree char *reason = api_explain(status);
    return error_set(error, ERROR_FAILED, "%s: %s: %s", card->name, doing, reason);
}

void card_check(const Card *card, cl_int status, const char *doing)
{
    g_autoptr(GError) error = NULL;
    if (succeeded(card, status, doing, &error))
        return;
    fprintf(stderr, "stoker: %s\n", error->message);
    _exit(EXIT_FAILURE);
}

/* A driver's compiler has no files to include, so it gets them all in one text. */
static char *kernel_source(void)
{
    g_autoptr(GString) source = g_string_new(NULL);
    for (const EmbeddedFile *file = kernel_files; file->name; file++)
        g_string_append_printf(source, "#line 1 \"%s\"\n%s", file->name, file->text);
    g_autoptr(GRegex) directives = g_regex_new("^#(include|pragma once).*$", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(directives, source->str, -1, 0, "", 0, NULL);
}

static bool build_kernels(Card *card, cl_device_id device, GError **error)
{
    g_autofree char *source = kernel_source();
    cl_int status = CL_SUCCESS;
    card->program = api.clCreateProgramWithSource(card->context, 1, (const char *[]){source}, NULL, &status);
    if (status == CL_SUCCESS)
        status =
            api.clBuildProgram(card->program, 1, &device, "-cl-std=CL1.2 -cl-denorms-are-zero", NULL, NULL);
    if (status != CL_BUILD_PROGRAM_FAILURE)
        return succeeded(card, status, "build the kernels, which need OpenCL 1.2", error);
    g_autofree char *log = g_malloc0(MOST_BUILD_LOG + 1);
    (void)api.clGetProgramBuildInfo(card->program, device, CL_PROGRAM_BUILD_LOG, MOST_BUILD_LOG, log, NULL);
    g_autofree char *shown = text_shorten(g_strstrip(log), SHOWN_BUILD_LOG);
    return error_set(error, ERROR_FAILED, "%s: its driver does not compile the kernels: %s", card->name,
                     shown);
}

static bool read_facts(Card *card, cl_device_id device, GError **error)
{
    cl_ulong memory = 0;
    cl_ulong allocation = 0;
    cl_uint cores = 0;
    size_t lanes = 0;
    (void)api.clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof memory, &memory, NULL);
    (void)api.clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof allocation, &allocation, NULL);
    (void)api.clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof cores, &cores, NULL);
    (void)api.clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof lanes, &lanes, NULL);
    int64_t most_numbers = (int64_t)MIN(allocation / sizeof(float), INT32_MAX) - ALLOCATION_MARGIN;
    card->facts = (UnitFacts){card->name, (int64_t)memory, most_numbers};
    card->cores = MAX(cores, 1);
    return lanes >= GROUP_SIZE ||
           error_set(error, ERROR_FAILED, "%s has work-groups of %zu, and the kernels need %d", card->name,
                     lanes, GROUP_SIZE);
}

/* Each card has a context of its own, in which a buffer stays where it is. */
static bool connect_card(Card *card, cl_device_id device, GError **error)
{
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)choice.platform,
                                                0};
    cl_int status = CL_SUCCESS;
    cl_mem outbox = NULL;
    card->context = api.clCreateContext(properties, 1, &device, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        card->queue = api.clCreateCommandQueue(card->context, device, 0, &status);
    if (status == CL_SUCCESS)
        outbox = api.clCreateBuffer(card->context, CL_MEM_ALLOC_HOST_PTR, OUTBOX_SIZE, NULL, &status);
    if (status == CL_SUCCESS)
        card->outbox = api.clEnqueueMapBuffer(card->queue, outbox, CL_TRUE, CL_MAP_WRITE, 0, OUTBOX_SIZE, 0,
                                              NULL, NULL, &status);
    return succeeded(card, status, "open it", error);
}

static bool open_card(size_t unit, GError **error)
{
    cl_device_id device = choice.devices->pdata[unit];
    g_autofree char *model = choice_device_name(device);
    Card card = {.name = g_strdup_printf("GPU %zu (%s)", unit, model)};
    if (!read_facts(&card, device, error) || !connect_card(&card, device, error) ||
        !build_kernels(&card, device, error)) {
        g_free(card.name);
        return false;
    }
    card.kernels = g_hash_table_new(g_str_hash, g_str_equal);
    cards[unit] = g_memdup2(&card, sizeof card);
    g_rec_mutex_init(&cards[unit]->lock);
    return true;
}

static bool report_too_few(size_t first, size_t count, GError **error)
{
    const char *mask = g_getenv("CUDA_VISIBLE_DEVICES");
    g_autofree char *excerpt = mask ? text_excerpt(mask) : NULL;
    g_autofree char *cause =
        mask ? g_strdup_printf(" with CUDA_VISIBLE_DEVICES='%s'", excerpt) : g_strdup("");
    return error_set(
        error, ERROR_NOT_FOUND,
        "--trainer_count=%zu from --gpu_id=%zu needs %zu GPUs, and there %s only %u%s; lower those flags",
        count, first, first + count, choice.devices->len == 1 ? "is" : "are", choice.devices->len, cause);
}

bool cards_open(size_t first, size_t count, GError **error)
{
    if (first + count > choice.devices->len)
        return report_too_few(first, count, error);
    for (size_t unit = first; unit < first + count; unit++) {
        if (!cards[unit] && !open_card(unit, error))
            return false;
    }
    return true;
}
