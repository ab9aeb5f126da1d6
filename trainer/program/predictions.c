#include "program/predictions.h"

#include <inttypes.h>

static void write_row(FILE *file, const Value *value, const float *numbers, int64_t row)
{
    if (!numbers)
        fprintf(file, "%" PRId32, value->ids[row]);
    for (int64_t column = 0; numbers && column < value->width; column++)
        fprintf(file, "%s%g", column ? " " : "", numbers[row * value->width + column]);
    fputc(';', file);
}

static bool write_share(Network *network, FILE *file, GError **error)
{
    Indices outputs = network->model->outputs;
    int64_t rows = network->values[outputs.items[0]].rows;
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    for (size_t index = 0; index < outputs.count; index++) {
        const Value *value = &network->values[outputs.items[index]];
        if (value->rows != rows)
            return layer_fail(&network->model->layers.items[outputs.items[index]], error,
                              "it has %" PRId64 " rows and the first output %" PRId64
                              ", so they cannot share lines",
                              value->rows, rows);
        g_ptr_array_add(numbers,
                        value->forms == FORM_IDS ? NULL : value_read(network->device, value, value->width));
    }
    for (int64_t row = 0; row < rows; row++) {
        for (size_t index = 0; index < outputs.count; index++)
            write_row(file, &network->values[outputs.items[index]], numbers->pdata[index], row);
        fputc('\n', file);
    }
    return true;
}

bool predictions_write(Machine *machine, FILE *file, GError **error)
{
    for (size_t index = 0; index < machine->busy_networks; index++) {
        if (!write_share(machine->networks[index], file, error))
            return false;
    }
    return true;
}
