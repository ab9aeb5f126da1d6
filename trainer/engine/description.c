#include "engine/description.h"

#include "engine/evaluators.h"
#include "layers/layer.h"

static const char *const activation_names[] = {
    [ACTIVATION_LINEAR] = "linear",
    [ACTIVATION_TANH] = "tanh",
    [ACTIVATION_SIGMOID] = "sigmoid",
    [ACTIVATION_SOFTMAX] = "softmax",
    [ACTIVATION_SEQUENCE_SOFTMAX] = "sequence_softmax",
    [ACTIVATION_RELU] = "relu",
    [ACTIVATION_BOUNDED_RELU] = "brelu",
    [ACTIVATION_SOFT_RELU] = "softrelu",
    [ACTIVATION_SCALED_TANH] = "stanh",
    [ACTIVATION_ABS] = "abs",
    [ACTIVATION_SQUARE] = "square",
    [ACTIVATION_EXP] = "exp",
    [ACTIVATION_LOG] = "log",
    [ACTIVATION_SQRT] = "sqrt",
    [ACTIVATION_RECIPROCAL] = "reciprocal",
};

/* Reading goes on after a name that means nothing, and the first such name is reported at the end. */
typedef struct Reader {
    Model *model;
    GHashTable *parameters; /* by name */
    const char *unknown;
} Reader;

static void note_unknown(Reader *reader, const char *name)
{
    if (!reader->unknown)
        reader->unknown = name ? name : "";
}

static Activation read_activation(Reader *reader, const json_t *object, const char *key)
{
    const char *name = json_get_text(object, key);
    for (size_t index = 0; name && index < G_N_ELEMENTS(activation_names); index++) {
        if (g_str_equal(name, activation_names[index]))
            return (Activation)index;
    }
    if (name)
        note_unknown(reader, name);
    return ACTIVATION_LINEAR;
}

static const Parameter *find_parameter(Reader *reader, const char *name)
{
    const Parameter *parameter = name ? g_hash_table_lookup(reader->parameters, name) : NULL;
    if (name && !parameter)
        note_unknown(reader, name);
    return parameter;
}

static size_t find_layer(Reader *reader, Layers layers, const char *name)
{
    size_t index = layers_find(layers, name);
    if (name && index == NO_LAYER)
        note_unknown(reader, name);
    return index;
}

static Indices find_layers(Reader *reader, Layers layers, const json_t *object, const char *key)
{
    const json_t *names = json_object_get(object, key);
    Indices indices = {g_new(size_t, json_array_size(names)), json_array_size(names)};
    for (size_t index = 0; index < indices.count; index++)
        indices.items[index] = find_layer(reader, layers, json_string_value(json_array_get(names, index)));
    return indices;
}

static Parameter read_parameter(const json_t *object, size_t index)
{
    return (Parameter){
        .name = json_get_text(object, "name"),
        .index = index,
        .rows = json_get_number(object, "rows"),
        .columns = json_get_number(object, "columns"),
        .is_static = json_get_flag(object, "is_static"),
        .is_sparse = json_get_flag(object, "sparse_update"),
        .is_uniform = json_get_flag(object, "is_uniform"),
        .center = description_number(object, "center"),
        .spread = description_number(object, "spread"),
        .learning_rate = description_number(object, "learning_rate"),
        .momentum = description_number(object, "momentum"),
        .l1 = description_number(object, "l1_rate"),
        .l2 = description_number(object, "l2_rate"),
        .clipping = description_number(object, "gradient_clipping_threshold"),
    };
}

static Axis read_axis(const json_t *object)
{
    return (Axis){
        .input = json_get_number(object, "input"),
        .output = json_get_number(object, "output"),
        .window = json_get_number(object, "window"),
        .stride = json_get_number(object, "stride"),
        .padding = json_get_number(object, "padding"),
    };
}

static Layer read_settings(Reader *reader, const json_t *object)
{
    return (Layer){
        .name = json_get_text(object, "name"),
        .type = json_get_text(object, "type"),
        .place = json_get_text(object, "place"),
        .size = json_get_number(object, "size"),
        .bias = find_parameter(reader, json_get_text(object, "bias")),
        .activation = read_activation(reader, object, "activation"),
        .drop_rate = description_number(object, "drop_rate"),
        .error_clipping = description_number(object, "error_clipping_threshold"),
        .source = json_get_number(object, "source"),
        .geometry = {json_get_number(object, "channels"), json_get_number(object, "filters"),
                     json_get_number(object, "groups"), read_axis(json_object_get(object, "y")),
                     read_axis(json_object_get(object, "x"))},
        .cell_activation = read_activation(reader, object, "cell_activation"),
        .gate_activation = read_activation(reader, object, "gate_activation"),
        .state_activation = read_activation(reader, object, "state_activation"),
        .column = json_get_number(object, "column"),
        .offset = json_get_number(object, "offset"),
        .length = json_get_number(object, "length"),
        .scale = description_number(object, "scale"),
        .shift = description_number(object, "shift"),
        .power = description_number(object, "power"),
        .reverse = json_get_flag(object, "reverse"),
        .description = object,
    };
}

static bool is_learned(const Parameter *parameter)
{
    return parameter && !parameter->is_static;
}

static Layers read_layers(Reader *reader, const json_t *array);

/* `earlier` holds the layers that it may use. */
static Layer read_layer(Reader *reader, const json_t *object, Layers earlier)
{
    Layer layer = read_settings(reader, object);
    layer.kind = layer_kind_find(layer.type);
    if (!layer.kind)
        note_unknown(reader, layer.type);
    layer.inputs = find_layers(reader, earlier, object, "inputs");
    layer.learns = is_learned(layer.bias);
    for (size_t index = 0; index < MOST_WEIGHTS; index++) {
        const json_t *name = json_array_get(json_object_get(object, "weights"), index);
        layer.weights[index] = find_parameter(reader, json_string_value(name));
        layer.learns |= is_learned(layer.weights[index]);
    }
    const json_t *parts = json_object_get(object, "parts");
    layer.parts = (Layers){g_new(Layer, json_array_size(parts)), json_array_size(parts)};
    for (size_t index = 0; index < layer.parts.count; index++) {
        Layer *part = &layer.parts.items[index];
        *part = read_layer(reader, json_array_get(parts, index), earlier);
        part->name = layer.name;
        part->place = layer.place;
        layer.learns |= part->learns;
    }
    layer.step = read_layers(reader, json_object_get(object, "step"));
    layer.outputs = find_layers(reader, layer.step, object, "outputs");
    return layer;
}

static Layers read_layers(Reader *reader, const json_t *array)
{
    Layers layers = {g_new0(Layer, json_array_size(array)), 0};
    for (; layers.count < json_array_size(array); layers.count++)
        layers.items[layers.count] = read_layer(reader, json_array_get(array, layers.count), layers);
    for (size_t index = 0; index < layers.count; index++) {
        Layer *layer = &layers.items[index];
        layer->link = find_layer(reader, layers, json_get_text(layer->description, "link"));
    }
    return layers;
}

static Evaluator read_evaluator(Reader *reader, const json_t *object)
{
    Layers layers = reader->model->layers;
    Evaluator evaluator = {
        .name = json_get_text(object, "name"),
        .place = json_get_text(object, "place"),
        .kind = evaluator_kind_find(json_get_text(object, "type")),
        .input = find_layer(reader, layers, json_get_text(object, "input")),
        .label = find_layer(reader, layers, json_get_text(object, "label")),
        .weight = find_layer(reader, layers, json_get_text(object, "weight")),
        .description = object,
    };
    if (!evaluator.kind)
        note_unknown(reader, json_get_text(object, "type"));
    return evaluator;
}

static void read_model(Reader *reader, Model *model)
{
    const json_t *parameters = json_object_get(model->description, "parameters");
    model->parameter_count = json_array_size(parameters);
    model->parameters = g_new(Parameter, model->parameter_count);
    for (size_t index = 0; index < model->parameter_count; index++) {
        Parameter *parameter = &model->parameters[index];
        *parameter = read_parameter(json_array_get(parameters, index), index);
        if (parameter->name)
            g_hash_table_insert(reader->parameters, (void *)parameter->name, parameter);
        else
            note_unknown(reader, NULL);
    }
    model->layers = read_layers(reader, json_object_get(model->description, "layers"));
    model->inputs = find_layers(reader, model->layers, model->description, "inputs");
    model->outputs = find_layers(reader, model->layers, model->description, "outputs");
    model->objective = find_layers(reader, model->layers, model->description, "objective");

    const json_t *evaluators = json_object_get(model->description, "evaluators");
    model->evaluator_count = json_array_size(evaluators);
    model->evaluators = g_new(Evaluator, model->evaluator_count);
    for (size_t index = 0; index < model->evaluator_count; index++)
        model->evaluators[index] = read_evaluator(reader, json_array_get(evaluators, index));
}

Model *model_read(json_t *description, GError **error)
{
    if (json_get_number(description, "format") != MODEL_FORMAT) {
        error_set(error, ERROR_INVALID, "the model is not described in format %d; build Stoker again",
                  MODEL_FORMAT);
        return NULL;
    }
    g_autoptr(Model) model = g_new0(Model, 1);
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    Reader reader = {model, parameters, NULL};
    model->description = json_incref(description);
    read_model(&reader, model);
    if (reader.unknown) {
        error_set(error, ERROR_INVALID, "the model's description names '%s', which is unknown",
                  reader.unknown);
        return NULL;
    }
    return g_steal_pointer(&model);
}
