/* Queues kernels. */
#include "device/opencl/card.h"

enum {
    /* A few times what a core holds at once, so that the last groups leave little of the card idle. */
    GROUPS_FOR_EACH_CORE = 32,
};

int64_t groups_for_items(const Card *card, int64_t items)
{
    return MIN(divide_up(items, GROUP_SIZE), card->cores * GROUPS_FOR_EACH_CORE);
}

int64_t groups_for_teams(int64_t teams, int64_t team_size)
{
    return divide_up(teams, GROUP_SIZE / team_size);
}

int64_t team_size_for(int64_t terms)
{
    int64_t size = 1;
    while (size < MIN(terms, GROUP_SIZE))
        size *= 2;
    return size;
}

static cl_kernel find_kernel(Card *card, const char *name)
{
    cl_kernel kernel = g_hash_table_lookup(card->kernels, name);
    if (kernel)
        return kernel;
    cl_int status = CL_SUCCESS;
    kernel = api.clCreateKernel(card->program, name, &status);
    card_check(card, status, name);
    g_hash_table_insert(card->kernels, (char *)name, kernel);
    return kernel;
}

/* A matrix without numbers counts as missing. */
static cl_int set_argument(const Card *card, cl_kernel kernel, cl_uint *position, const Argument *argument)
{
    if (argument->value)
        return api.clSetKernelArg(kernel, (*position)++, argument->size, argument->value);
    Matrix matrix = argument->matrix;
    Place place = {0};
    View view = {0};
    if (matrix.data && matrix_count(matrix) > 0) {
        place = place_of(matrix.data);
        view = (View){(int)place.first, (int)matrix.rows, (int)matrix.columns, (int)matrix.stride};
        g_assert(place.card == card);
    }
    cl_int status =
        api.clSetKernelArg(kernel, (*position)++, sizeof(cl_mem), place.buffer ? &place.buffer : NULL);
    if (status != CL_SUCCESS || argument->is_array)
        return status;
    return api.clSetKernelArg(kernel, (*position)++, sizeof view, &view);
}

void launch_groups(const char *kernel, int64_t groups, const Argument *arguments, size_t count)
{
    if (groups == 0)
        return;
    g_autoptr(Card) card = card_lock(arguments[0].matrix);
    cl_kernel found = find_kernel(card, kernel);
    cl_uint position = 0;
    for (size_t index = 0; index < count; index++)
        card_check(card, set_argument(card, found, &position, &arguments[index]), kernel);
    size_t group_size = GROUP_SIZE;
    size_t lanes = groups * GROUP_SIZE;
    card_check(card,
               api.clEnqueueNDRangeKernel(card->queue, found, 1, NULL, &lanes, &group_size, 0, NULL, NULL),
               kernel);
    /* Some drivers start nothing until they are told, and the host may now turn to another card. */
    card_check(card, api.clFlush(card->queue), kernel);
}

void launch_for_each(const char *kernel, int64_t items, const Argument *arguments, size_t count)
{
    if (items > 0)
        launch_groups(kernel, groups_for_items(place_of(arguments[0].matrix.data).card, items), arguments,
                      count);
}
