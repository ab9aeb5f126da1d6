#include "cluster/usage.h"

/* The model's layers, or those of a recurrent group's step. */
typedef struct Scope {
    Layers layers;
    const Layer *group;
    const struct Scope *outer;
} Scope;

/* The data layer that this one is, or passes into a group; else NULL. */
static const Layer *find_data(const Scope *scope, size_t index)
{
    const Layer *layer = &scope->layers.items[index];
    if (scope->outer && (g_str_equal(layer->type, "step_input") || g_str_equal(layer->type, "static_input")))
        return find_data(scope->outer, scope->group->inputs.items[layer->source]);
    return g_str_equal(layer->type, "data") ? layer : NULL;
}

static void note_use(GArray *usages, const Parameter *parameter, const Scope *scope, const Layer *layer,
                     size_t position)
{
    if (!parameter)
        return;
    Usage *usage = &g_array_index(usages, Usage, parameter->index);
    usage->first_layer = MIN(usage->first_layer, position);
    bool looks_up = (g_str_equal(layer->type, "table") || g_str_equal(layer->type, "full_matrix")) &&
                    layer->size == parameter->columns;
    const Layer *data = looks_up ? find_data(scope, layer->inputs.items[0]) : NULL;
    if (data)
        g_array_append_val(usage->slots, data->source);
    else
        usage->reads_all = true;
}

/* `position` is that of the model's layer which this one is, or is within. */
static void note_layer(GArray *usages, const Scope *scope, const Layer *layer, size_t position)
{
    note_use(usages, layer->bias, scope, layer, position);
    for (size_t index = 0; index < MOST_WEIGHTS; index++)
        note_use(usages, layer->weights[index], scope, layer, position);
    for (size_t index = 0; index < layer->parts.count; index++)
        note_layer(usages, scope, &layer->parts.items[index], position);
    Scope step = {layer->step, layer, scope};
    for (size_t index = 0; index < layer->step.count; index++)
        note_layer(usages, &step, &layer->step.items[index], position);
}

static int compare_usages(const void *left, const void *right)
{
    size_t one = ((const Usage *)left)->first_layer;
    size_t other = ((const Usage *)right)->first_layer;
    return (one < other) - (one > other);
}

static void usage_clear(void *usage)
{
    g_array_unref(((Usage *)usage)->slots);
}

GArray *usages_find(const Model *model)
{
    GArray *usages = g_array_new(FALSE, FALSE, sizeof(Usage));
    g_array_set_clear_func(usages, usage_clear);
    for (size_t index = 0; index < model->parameter_count; index++) {
        Usage usage = {&model->parameters[index], NO_LAYER, false, g_array_new(FALSE, FALSE, sizeof(size_t))};
        g_array_append_val(usages, usage);
    }
    for (size_t index = 0; index < model->layers.count; index++)
        note_layer(usages, &(Scope){.layers = model->layers}, &model->layers.items[index], index);
    g_array_sort(usages, compare_usages);
    return usages;
}

/* An id beyond the table is left for the layer to complain of. */
bool usage_list_rows(const Usage *usage, const Batch *batch, GArray *rows)
{
    for (size_t index = 0; index < usage->slots->len; index++) {
        const Slot *slot = &batch->slots[g_array_index(usage->slots, size_t, index)];
        if (slot->form == FORM_NUMBERS)
            return false;
        int64_t count = slot->form == FORM_SPARSE ? slot->row_starts[slot->rows] : slot->rows;
        for (int64_t entry = 0; entry < count; entry++) {
            if (slot->ids[entry] >= 0 && slot->ids[entry] < usage->parameter->rows)
                g_array_append_val(rows, slot->ids[entry]);
        }
    }
    return !usage->reads_all;
}
