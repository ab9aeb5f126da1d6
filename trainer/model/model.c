#include "model/model.h"

size_t layers_find(Layers layers, const char *name)
{
    for (size_t index = 0; name && index < layers.count; index++) {
        if (g_strcmp0(layers.items[index].name, name) == 0)
            return index;
    }
    return NO_LAYER;
}

bool layer_fail(const Layer *layer, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return error_set(error, ERROR_INVALID, "%s: layer '%s': %s", layer->place, layer->name, problem);
}

static void layers_clear(Layers *layers)
{
    for (size_t index = 0; index < layers->count; index++) {
        Layer *layer = &layers->items[index];
        layers_clear(&layer->parts);
        layers_clear(&layer->step);
        g_free(layer->inputs.items);
        g_free(layer->outputs.items);
    }
    g_free(layers->items);
}

void model_free(Model *model)
{
    if (!model)
        return;
    layers_clear(&model->layers);
    g_free(model->parameters);
    g_free(model->inputs.items);
    g_free(model->outputs.items);
    g_free(model->objective.items);
    g_free(model->evaluators);
    json_decref(model->description);
    g_free(model);
}
