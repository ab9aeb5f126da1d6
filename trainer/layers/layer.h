/* What a kind of layer is, all of them, and what they have to work with. */
#pragma once

#include "layers/network.h"

/* The values of some layers: all of the model's, or those of a recurrent group at one step. */
typedef struct Frame {
    Network *network;
    Device *device;
    Layers layers;
    Value *values;
    const struct Unrolling *unrolling; /* these two only within a group */
    int64_t time;
} Frame;

/* What a layer demands of an input. */
typedef enum Need {
    NEED_NUMBERS = 1,      /* sparse rows are made dense */
    NEED_IDS = 2,          /* with NEED_NUMBERS: either */
    NEED_SEQUENCE = 4,     /* the rest only go with one of the first two */
    NEED_OWN_ROWS = 8,     /* it need not have as many rows as the first input */
    NEED_SPARSE_KEPT = 16, /* the layer reads sparse rows itself */
    NEED_ANY_SEQUENCE = NEED_NUMBERS | NEED_IDS | NEED_SEQUENCE | NEED_OWN_ROWS | NEED_SPARSE_KEPT,
} Need;

typedef struct LayerKind {
    const char *type;
    unsigned needs[3];  /* of Need, by input; 0 is anything, with any rows */
    bool adds_own_bias; /* otherwise the bias, like the activation and dropout, is applied to its output */

    const void *details; /* for functions that serve several kinds */

    /* A layer has these. `output` starts with the first input's rows and sequences. `backward` may be NULL,
     * is called only if an output has a gradient, and may change that. It must not rely on the output's
     * numbers, which have since been activated. */
    bool (*forward)(Frame *frame, const Layer *layer, Value *output, GError **error);
    void (*backward)(Frame *frame, const Layer *layer, Value *output);
    /* May be NULL. Gives back what `notes` holds on the device. */
    void (*clear)(Frame *frame, Value *output);

    /* A part of a mixed layer has these instead. */
    bool (*project)(Frame *frame, const Layer *part, Target output, GError **error);
    void (*project_backward)(Frame *frame, const Layer *part, Matrix gradient);
} LayerKind;

/* Each table ends with {0}. */
extern const LayerKind basic_kinds[];
extern const LayerKind projection_kinds[];
extern const LayerKind image_kinds[];
extern const LayerKind sequence_kinds[];
extern const LayerKind recurrent_kinds[];
extern const LayerKind group_kinds[];
extern const LayerKind cost_kinds[];
extern const LayerKind crf_kinds[];

/* NULL if there is none. */
const LayerKind *layer_kind_find(const char *type);

bool frame_forward(Frame *frame, GError **error);
void frame_backward(Frame *frame);
void frame_clear(Frame *frame);
/* Checks the inputs of a layer or part against its kind's needs. */
bool frame_prepare_inputs(Frame *frame, const Layer *layer, GError **error);
/* Whether every id is below `limit`; `what` says what that is the size of. */
bool layer_check_ids(const Layer *layer, const Value *value, int64_t limit, const char *what, GError **error);

static inline Value *frame_input(const Frame *frame, const Layer *layer, size_t index)
{
    return &frame->values[layer->inputs.items[index]];
}

/* Gives the value numbers, which are undefined, for its rows and width. */
Matrix frame_make_numbers(Frame *frame, Value *value);
/* All three are missing for a NULL parameter, and the gradients for a static one. */
Matrix frame_weight(const Frame *frame, const Parameter *parameter);
Matrix frame_weight_gradient(Frame *frame, const Parameter *parameter);
/* For a caller that adds to these rows alone. */
Matrix frame_weight_gradient_rows(Frame *frame, const Parameter *parameter, const int32_t *rows,
                                  int64_t count);

/* Zeroed memory of the host that lasts until the next forward pass. */
#define SCRAP(frame, type, count) ((type *)frame_scrap(frame, sizeof(type) * (size_t)(count)))
void *frame_scrap(Frame *frame, size_t size);

/* Adds scale * left * right, as `combine` does, to a gradient that may be missing. */
void frame_accumulate(Frame *frame, Target gradient, float scale, Matrix left, Matrix right);
/* The same for a matrix product. */
void frame_accumulate_product(Frame *frame, Target gradient, Matrix left, Matrix right,
                              Transposition transposition);
/* For each row, the sequence that it is in. */
const int32_t *frame_sequence_of_rows(Frame *frame, Sequences sequences);
