/* The cells' formulas, which docs/trainer-layers.md gives. */
#include "layers/cells.h"

/* The blocks of an LSTM's gates. Its peepholes are the last three blocks of its bias. */
enum {
    CANDIDATE,
    INPUT_GATE,
    FORGET_GATE,
    OUTPUT_GATE,
    LSTM_BLOCKS,
};

enum {
    UPDATE_GATE,
    RESET_GATE,
    GRU_CANDIDATE,
};

static Matrix blocks(const Layer *layer, Matrix gates, int64_t first, int64_t count)
{
    return matrix_columns(gates, first * layer->size, count * layer->size);
}

static Matrix block(const Layer *layer, Matrix gates, int64_t index)
{
    return blocks(layer, gates, index, 1);
}

static void activate(Frame *frame, Activation activation, Matrix numbers)
{
    RUN(frame->device, activate, activation, numbers, numbers);
}

static void product(Frame *frame, Target target, Matrix left, Matrix right)
{
    RUN(frame->device, combine, target, 1, left, right);
}

/* An LSTM step's bias is its peepholes alone. */
static Matrix gate_bias(Matrix bias, Matrix gates)
{
    return matrix_count(bias) >= gates.columns ? matrix_part(bias, 0, 1, gates.columns) : NO_MATRIX;
}

static void add_bias(Frame *frame, const Layer *layer, Matrix gates)
{
    Matrix bias = gate_bias(frame_weight(frame, layer->bias), gates);
    if (bias.data)
        device_copy(frame->device, onto(gates), bias);
}

static void add_bias_backward(Frame *frame, const Layer *layer, Matrix gradient)
{
    frame_accumulate(frame, onto(gate_bias(frame_weight_gradient(frame, layer->bias), gradient)), 1, gradient,
                     NO_MATRIX);
}

/* The weight is a sequence of matrices, and the one meant starts after `first` blocks of gates. */
static Matrix weight_for(const Layer *layer, Matrix weight, int64_t first, Matrix gates)
{
    return matrix_part(weight, first * layer->size * layer->size, layer->size, gates.columns);
}

static void recur(Frame *frame, const Layer *layer, int64_t first, Matrix gates, Matrix source)
{
    Matrix weight = weight_for(layer, frame_weight(frame, layer->weights[0]), first, gates);
    if (weight.data)
        RUN(frame->device, multiply, onto(gates), source, weight, TRANSPOSE_NEITHER);
}

static void recur_backward(Frame *frame, const Layer *layer, int64_t first, Matrix gradient, Matrix source,
                           Target source_gradient)
{
    if (!layer->weights[0])
        return;
    Matrix weight = weight_for(layer, frame_weight(frame, layer->weights[0]), first, gradient);
    Matrix sum = weight_for(layer, frame_weight_gradient(frame, layer->weights[0]), first, gradient);
    frame_accumulate_product(frame, onto(sum), source, gradient, TRANSPOSE_LEFT);
    frame_accumulate_product(frame, source_gradient, gradient, weight, TRANSPOSE_RIGHT);
}

static void plain_forward(Frame *frame, const Layer *layer, const Step *step)
{
    add_bias(frame, layer, step->gates);
    recur(frame, layer, 0, step->gates, step->previous_output);
    RUN(frame->device, activate, layer->cell_activation, step->output, step->gates);
}

static void plain_backward(Frame *frame, const Layer *layer, const Step *step, const Step *gradients)
{
    Matrix at = activation_needs_input(layer->cell_activation) ? step->gates : step->output;
    device_copy(frame->device, into(gradients->gates), gradients->output);
    RUN(frame->device, activate_backward, layer->cell_activation, gradients->gates, at);
    recur_backward(frame, layer, 0, gradients->gates, step->previous_output,
                   onto(gradients->previous_output));
    add_bias_backward(frame, layer, gradients->gates);
}

static Matrix peephole(const Layer *layer, Matrix bias, int64_t gate)
{
    return matrix_part(bias, matrix_count(bias) - (LSTM_BLOCKS - gate) * layer->size, 1, layer->size);
}

static void peep(Frame *frame, const Layer *layer, Matrix gates, int64_t gate, Matrix state)
{
    if (layer->bias)
        product(frame, onto(block(layer, gates, gate)), state,
                peephole(layer, frame_weight(frame, layer->bias), gate));
}

static void peep_backward(Frame *frame, const Layer *layer, Matrix gradients, int64_t gate, Matrix state,
                          Matrix state_gradient)
{
    if (!layer->bias)
        return;
    Matrix gradient = block(layer, gradients, gate);
    frame_accumulate(frame, onto(peephole(layer, frame_weight_gradient(frame, layer->bias), gate)), 1,
                     gradient, state);
    frame_accumulate(frame, onto(state_gradient), 1, gradient,
                     peephole(layer, frame_weight(frame, layer->bias), gate));
}

static void lstm_forward(Frame *frame, const Layer *layer, const Step *step)
{
    Matrix gates = step->gates;
    add_bias(frame, layer, gates);
    recur(frame, layer, 0, gates, step->previous_output);
    peep(frame, layer, gates, INPUT_GATE, step->previous_state);
    peep(frame, layer, gates, FORGET_GATE, step->previous_state);
    activate(frame, layer->cell_activation, block(layer, gates, CANDIDATE));
    activate(frame, layer->gate_activation, blocks(layer, gates, INPUT_GATE, 2));
    product(frame, into(step->state), block(layer, gates, CANDIDATE), block(layer, gates, INPUT_GATE));
    product(frame, onto(step->state), step->previous_state, block(layer, gates, FORGET_GATE));

    peep(frame, layer, gates, OUTPUT_GATE, step->state);
    activate(frame, layer->gate_activation, block(layer, gates, OUTPUT_GATE));
    RUN(frame->device, activate, layer->state_activation, step->hidden, step->state);
    product(frame, into(step->output), step->hidden, block(layer, gates, OUTPUT_GATE));
}

/* Sets the gradient of a gate's input from that of a product of the gate and `factor`. */
static void gate_backward(Frame *frame, Activation activation, Matrix result, Matrix gate, Matrix gradient,
                          Matrix factor)
{
    product(frame, into(result), gradient, factor);
    RUN(frame->device, activate_backward, activation, result, gate);
}

static void lstm_backward(Frame *frame, const Layer *layer, const Step *step, const Step *gradients)
{
    Matrix gates[LSTM_BLOCKS];
    Matrix results[LSTM_BLOCKS];
    for (int64_t index = 0; index < LSTM_BLOCKS; index++) {
        gates[index] = block(layer, step->gates, index);
        results[index] = block(layer, gradients->gates, index);
    }
    Activation gate = layer->gate_activation;
    Matrix state = gradients->state;
    gate_backward(frame, gate, results[OUTPUT_GATE], gates[OUTPUT_GATE], gradients->output, step->hidden);
    gate_backward(frame, layer->state_activation, gradients->output, step->hidden, gradients->output,
                  gates[OUTPUT_GATE]);
    device_copy(frame->device, onto(state), gradients->output);
    peep_backward(frame, layer, gradients->gates, OUTPUT_GATE, step->state, state);

    gate_backward(frame, layer->cell_activation, results[CANDIDATE], gates[CANDIDATE], state,
                  gates[INPUT_GATE]);
    gate_backward(frame, gate, results[INPUT_GATE], gates[INPUT_GATE], state, gates[CANDIDATE]);
    gate_backward(frame, gate, results[FORGET_GATE], gates[FORGET_GATE], state, step->previous_state);
    frame_accumulate(frame, onto(gradients->previous_state), 1, state, gates[FORGET_GATE]);
    peep_backward(frame, layer, gradients->gates, INPUT_GATE, step->previous_state,
                  gradients->previous_state);
    peep_backward(frame, layer, gradients->gates, FORGET_GATE, step->previous_state,
                  gradients->previous_state);
    recur_backward(frame, layer, 0, gradients->gates, step->previous_output,
                   onto(gradients->previous_output));
    add_bias_backward(frame, layer, gradients->gates);
}

static void gru_forward(Frame *frame, const Layer *layer, const Step *step)
{
    Matrix update = block(layer, step->gates, UPDATE_GATE);
    Matrix candidate = block(layer, step->gates, GRU_CANDIDATE);
    add_bias(frame, layer, step->gates);
    recur(frame, layer, UPDATE_GATE, blocks(layer, step->gates, UPDATE_GATE, 2), step->previous_output);
    activate(frame, layer->gate_activation, blocks(layer, step->gates, UPDATE_GATE, 2));
    product(frame, into(step->hidden), block(layer, step->gates, RESET_GATE), step->previous_output);
    recur(frame, layer, GRU_CANDIDATE, candidate, step->hidden);
    activate(frame, layer->cell_activation, candidate);

    device_copy(frame->device, into(step->output), step->previous_output);
    RUN(frame->device, combine, onto(step->output), -1, update, step->previous_output);
    product(frame, onto(step->output), update, candidate);
}

static void gru_backward(Frame *frame, const Layer *layer, const Step *step, const Step *gradients)
{
    Matrix update = block(layer, step->gates, UPDATE_GATE);
    Matrix candidate = block(layer, step->gates, GRU_CANDIDATE);
    Matrix update_result = block(layer, gradients->gates, UPDATE_GATE);
    Matrix candidate_result = block(layer, gradients->gates, GRU_CANDIDATE);
    Matrix both_results = blocks(layer, gradients->gates, UPDATE_GATE, 2);
    Target previous = onto(gradients->previous_output);
    product(frame, into(update_result), gradients->output, candidate);
    RUN(frame->device, combine, onto(update_result), -1, gradients->output, step->previous_output);
    frame_accumulate(frame, previous, 1, gradients->output, NO_MATRIX);
    frame_accumulate(frame, previous, -1, gradients->output, update);
    gate_backward(frame, layer->cell_activation, candidate_result, candidate, gradients->output, update);

    Matrix hidden_gradient = gradients->output;
    recur_backward(frame, layer, GRU_CANDIDATE, candidate_result, step->hidden, into(hidden_gradient));
    product(frame, into(block(layer, gradients->gates, RESET_GATE)), hidden_gradient, step->previous_output);
    frame_accumulate(frame, previous, 1, hidden_gradient, block(layer, step->gates, RESET_GATE));
    RUN(frame->device, activate_backward, layer->gate_activation, both_results,
        blocks(layer, step->gates, UPDATE_GATE, 2));
    recur_backward(frame, layer, UPDATE_GATE, both_results, step->previous_output, previous);
    add_bias_backward(frame, layer, gradients->gates);
}

const Cell plain_cell = {plain_forward, plain_backward, .has_state = false};
const Cell lstm_cell = {lstm_forward, lstm_backward, .has_state = true, .has_hidden = true};
const Cell gru_cell = {gru_forward, gru_backward, .has_hidden = true};
