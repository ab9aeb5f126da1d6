#include "layers/value.h"

void value_clear(Device *device, Value *value)
{
    for (size_t index = 0; index < value->other_count; index++)
        value_clear(device, &value->others[index]);
    for (size_t index = 0; index < MOST_SAVED; index++)
        device_give_back(device, &value->saved[index]);
    device_give_back(device, &value->activation_input);
    device_give_back(device, &value->numbers);
    device_give_back(device, &value->gradient);
    *value = (Value){0};
}

Target value_gradient_target(Device *device, Value *value)
{
    if (!value->needs_gradient || value->gradient.data)
        return onto(value->gradient);
    value->gradient = device_take(device, value->rows, value->width);
    return into(value->gradient);
}

Matrix value_gradient(Device *device, Value *value)
{
    if (value->needs_gradient && !value->gradient.data)
        value->gradient = device_take_zeros(device, value->rows, value->width);
    return value->gradient;
}

float *value_read(Device *device, const Value *value, int64_t width)
{
    if (value->forms & FORM_NUMBERS)
        return device_read(device, value->numbers);
    int64_t count = value->rows * width;
    float *numbers = g_new0(float, count + 1);
    Sparse sparse = value->sparse;
    for (int64_t entry = 0; entry < sparse.count; entry++)
        numbers[sparse.rows[entry] * width + sparse.columns[entry]] +=
            sparse.values ? sparse.values[entry] : 1;
    for (int64_t row = 0; value->forms & FORM_IDS && row < value->rows; row++) {
        if (width == 1)
            numbers[row] = (float)value->ids[row];
        else
            numbers[row * width + value->ids[row]] = 1;
    }
    return numbers;
}
