/* A model as the engine runs it, read from the description that a config produces (docs/trainer-design.md).
 * The Python package has checked every size in that. A model never changes, and threads share it. */
#pragma once

#include "base/json.h"
#include "device/device.h"

enum {
    MODEL_FORMAT = 1,
    MOST_WEIGHTS = 3, /* of one layer or part */
};

typedef struct Parameter {
    const char *name;
    size_t index;
    int64_t rows;
    int64_t columns;
    bool is_static;
    bool is_sparse; /* only the rows that a batch used are updated */
    bool is_uniform;
    double center; /* of the initial values */
    double spread; /* their deviation, or half of their range */
    float learning_rate;
    float momentum;
    float l1;
    float l2;
    float clipping;
} Parameter;

typedef struct Layer Layer;

/* In the order in which they run. A layer refers to others by their index here. */
typedef struct Layers {
    Layer *items;
    size_t count;
} Layers;

typedef struct Indices {
    size_t *items;
    size_t count;
} Indices;

/* A layer, or a part of a mixed one. */
struct Layer {
    const char *name;
    const char *type;
    const char *place; /* FILE:LINE */
    const struct LayerKind *kind;
    int64_t size;
    Indices inputs;
    const Parameter *weights[MOST_WEIGHTS];
    const Parameter *bias;
    Activation activation;
    float drop_rate;
    float error_clipping;
    bool learns; /* it, or a part of it, has a parameter that is not static */

    /* Only some kinds have these. */
    Layers parts;
    Layers step;     /* of a recurrent group */
    Indices outputs; /* of that step */
    size_t source;   /* an input of the batch or of the group, or an output of the input layer */
    size_t link;     /* the layer that a memory remembers */
    Geometry geometry;
    Activation cell_activation;
    Activation gate_activation;
    Activation state_activation;
    int64_t column; /* of a part, in its layer */
    int64_t offset;
    int64_t length;
    float scale;
    float shift;
    float power;
    bool reverse;
    const json_t *description;
};

typedef struct Evaluator {
    const char *name;
    const char *place;
    const struct EvaluatorKind *kind;
    size_t input;
    size_t label; /* these two may be NO_LAYER */
    size_t weight;
    const json_t *description;
} Evaluator;

#define NO_LAYER SIZE_MAX

typedef struct Model {
    json_t *description; /* which holds every string here */
    Parameter *parameters;
    size_t parameter_count;
    Layers layers;
    Indices inputs;
    Indices outputs;
    Indices objective; /* the layers whose sum is the cost */
    Evaluator *evaluators;
    size_t evaluator_count;
} Model;

static inline int64_t parameter_size(const Parameter *parameter)
{
    return parameter->rows * parameter->columns;
}

static inline double description_number(const json_t *description, const char *key)
{
    return json_number_value(json_object_get(description, key));
}

/* NO_LAYER if there is none. */
size_t layers_find(Layers layers, const char *name);
/* Returns false. The message starts with the layer's place and name. */
bool layer_fail(const Layer *layer, GError **error, const char *format, ...) G_GNUC_PRINTF(3, 4);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)
