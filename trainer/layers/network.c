#include <math.h>

#include "layers/layer.h"

static Frame whole_frame(Network *network)
{
    return (Frame){
        .network = network,
        .device = network->device,
        .layers = network->model->layers,
        .values = network->values,
    };
}

Network *network_new(const Model *model, Device *device, const Matrix *weights, bool learns)
{
    Network *network = g_new(Network, 1);
    *network = (Network){
        .model = model,
        .device = device,
        .weights = weights,
        .gradients = g_new0(Gradient, model->parameter_count),
        .has_moved = g_new0(bool, model->parameter_count),
        .values = g_new0(Value, model->layers.count),
        .scraps = g_ptr_array_new_with_free_func(g_free),
        .most_numbers = device->kind->describe(device->unit).most_numbers,
    };
    for (size_t index = 0; learns && index < model->parameter_count; index++) {
        const Parameter *parameter = &model->parameters[index];
        Gradient *gradient = &network->gradients[index];
        if (!parameter->is_static)
            gradient->matrix = device_take_zeros(network->device, parameter->rows, parameter->columns);
        if (!parameter->is_static && parameter->is_sparse)
            gradient->rows = g_array_new(FALSE, FALSE, sizeof(int32_t));
    }
    return network;
}

void network_free(Network *network)
{
    if (!network)
        return;
    Frame frame = whole_frame(network);
    frame_clear(&frame);
    for (size_t index = 0; index < network->model->parameter_count; index++) {
        device_give_back(network->device, &network->gradients[index].matrix);
        g_clear_pointer(&network->gradients[index].rows, g_array_unref);
    }
    device_free(network->device);
    g_ptr_array_unref(network->scraps);
    g_free(network->gradients);
    g_free(network->has_moved);
    g_free(network->values);
    g_free(network);
}

bool network_forward(Network *network, GError **error)
{
    Frame frame = whole_frame(network);
    frame_clear(&frame);
    g_ptr_array_set_size(network->scraps, 0);
    return frame_forward(&frame, error);
}

static double sum_of(Network *network, size_t layer)
{
    Matrix numbers = network->values[layer].numbers;
    return numbers.data ? RUN(network->device, summarize, numbers).sum : 0;
}

static double sum_of_all(Network *network, Indices layers)
{
    double sum = 0;
    for (size_t index = 0; index < layers.count; index++)
        sum += sum_of(network, layers.items[index]);
    return sum;
}

static bool blame_layer(Network *network, GError **error)
{
    const Layers *layers = &network->model->layers;
    size_t first = 0;
    while (first + 1 < layers->count && isfinite(sum_of(network, first)))
        first++;
    const char *advice = "; lower learning_rate (gradients are summed over the batch), or set "
                         "gradient_clipping_threshold";
    return layer_fail(&layers->items[first], error, "its output holds a NaN or an infinity%s",
                      network->is_training ? advice : "");
}

bool network_cost(Network *network, double *ret_cost, GError **error)
{
    const Model *model = network->model;
    double cost = sum_of_all(network, model->objective);
    if (!isfinite(model->objective.count ? cost : sum_of_all(network, model->outputs)))
        return blame_layer(network, error);
    *ret_cost = cost;
    return true;
}

void network_backward(Network *network)
{
    for (size_t index = 0; index < network->model->objective.count; index++) {
        Value *cost = &network->values[network->model->objective.items[index]];
        if (cost->needs_gradient)
            RUN(network->device, fill, value_gradient(network->device, cost), 1);
    }
    Frame frame = whole_frame(network);
    frame_backward(&frame);
}
