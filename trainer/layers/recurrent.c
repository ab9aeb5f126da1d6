/* Layers that run a cell: along whole sequences, or for one step within a recurrent group. */
#include "layers/cells.h"
#include "layers/timeline.h"

/* What is saved has its rows in the order of the timeline. */
enum {
    GATES,
    OUTPUTS,
    STATES,
    HIDDEN,
};

static const Cell *cell_of(const Layer *layer)
{
    return layer->kind->details;
}

static Matrix rows_at(const Timeline *timeline, Matrix saved, int64_t time, int64_t rows)
{
    return matrix_rows(saved, timeline->starts[time], rows);
}

static Step step_at(const Value *output, int64_t time, Matrix zeros)
{
    const Timeline *timeline = output->notes;
    int64_t rows = timeline_running(timeline, time);
    Matrix start = matrix_rows(zeros, 0, rows);
    return (Step){
        .gates = rows_at(timeline, output->saved[GATES], time, rows),
        .output = rows_at(timeline, output->saved[OUTPUTS], time, rows),
        .state = rows_at(timeline, output->saved[STATES], time, rows),
        .hidden = rows_at(timeline, output->saved[HIDDEN], time, rows),
        .previous_output = time ? rows_at(timeline, output->saved[OUTPUTS], time - 1, rows) : start,
        .previous_state = time ? rows_at(timeline, output->saved[STATES], time - 1, rows) : start,
    };
}

static bool sequence_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    Device *device = frame->device;
    const Value *input = frame_input(frame, layer, 0);
    const Timeline *timeline = output->notes = timeline_new(frame, input->sequences, layer->reverse);
    output->saved[GATES] = device_take(device, input->rows, input->width);
    output->saved[OUTPUTS] = device_take(device, input->rows, layer->size);
    if (cell_of(layer)->has_state)
        output->saved[STATES] = device_take(device, input->rows, layer->size);
    if (cell_of(layer)->has_hidden)
        output->saved[HIDDEN] = device_take(device, input->rows, layer->size);
    frame_make_numbers(frame, output);

    Matrix zeros = device_take_zeros(device, input->sequences.count, layer->size);
    for (int64_t time = 0; time < timeline->steps; time++) {
        Step step = step_at(output, time, zeros);
        const int32_t *rows = timeline_rows(timeline, time);
        RUN(device, move_rows, into(step.gates), input->numbers, (RowMoves){step.gates.rows, .from = rows});
        cell_of(layer)->forward(frame, layer, &step);
        RUN(device, move_rows, into(output->numbers), step.output, (RowMoves){step.gates.rows, .to = rows});
    }
    device_give_back(device, &zeros);
    return true;
}

/* The gradients that pass from step to step alternate between two halves of `carried`, each of which has the
 * output's beside the state's. A sequence's rows there stay zero until its last step is reached. */
static Step gradients_at(const Layer *layer, Matrix gates, Matrix carried, int64_t time, int64_t rows)
{
    int64_t half = carried.rows / 2;
    Matrix present = matrix_rows(carried, time % 2 * half, rows);
    Matrix previous = time ? matrix_rows(carried, (time - 1) % 2 * half, rows) : NO_MATRIX;
    return (Step){
        .gates = matrix_rows(gates, 0, rows),
        .output = matrix_columns(present, 0, layer->size),
        .state = matrix_columns(present, layer->size, layer->size),
        .previous_output = matrix_columns(previous, 0, layer->size),
        .previous_state = matrix_columns(previous, layer->size, layer->size),
    };
}

static void sequence_backward(Frame *frame, const Layer *layer, Value *output)
{
    Device *device = frame->device;
    Value *input = frame_input(frame, layer, 0);
    const Timeline *timeline = output->notes;
    Target input_gradient = value_gradient_target(device, input);
    Matrix zeros = device_take_zeros(device, input->sequences.count, layer->size);
    Matrix carried = device_take_zeros(device, 2 * input->sequences.count, 2 * layer->size);
    Matrix gates = device_take(device, input->sequences.count, input->width);
    for (int64_t time = timeline->steps; time-- > 0;) {
        Step step = step_at(output, time, zeros);
        int64_t count = step.gates.rows;
        Step gradients = gradients_at(layer, gates, carried, time, count);
        const int32_t *rows = timeline_rows(timeline, time);
        RUN(device, move_rows, onto(gradients.output), output->gradient, (RowMoves){count, .from = rows});
        cell_of(layer)->backward(frame, layer, &step, &gradients);
        RUN(device, fill, gradients.output, 0);
        RUN(device, fill, gradients.state, 0);
        if (input_gradient.matrix.data)
            RUN(device, move_rows, input_gradient, gradients.gates, (RowMoves){count, .to = rows});
    }
    device_give_back(device, &zeros);
    device_give_back(device, &carried);
    device_give_back(device, &gates);
}

/* The second input is the previous state if the cell has one, and otherwise the previous output. */
static Step single_step(Frame *frame, const Layer *layer, const Value *output)
{
    return (Step){
        .gates = output->saved[GATES],
        .output = output->numbers,
        .state = output->other_count ? output->others[0].numbers : NO_MATRIX,
        .hidden = output->saved[HIDDEN],
        .previous_output = frame_input(frame, layer, 1)->numbers,
        .previous_state = frame_input(frame, layer, 1)->numbers,
    };
}

static bool step_forward(Frame *frame, const Layer *layer, Value *output, GError **error G_GNUC_UNUSED)
{
    const Value *input = frame_input(frame, layer, 0);
    if (cell_of(layer)->has_state) {
        Value *state = SCRAP(frame, Value, 1);
        *state = *output;
        frame_make_numbers(frame, state);
        output->others = state;
        output->other_count = 1;
    }
    frame_make_numbers(frame, output);
    output->saved[GATES] = device_take(frame->device, input->rows, input->width);
    output->saved[HIDDEN] = device_take(frame->device, input->rows, layer->size);
    device_copy(frame->device, into(output->saved[GATES]), input->numbers);
    Step step = single_step(frame, layer, output);
    cell_of(layer)->forward(frame, layer, &step);
    return true;
}

static void step_backward(Frame *frame, const Layer *layer, Value *output)
{
    Device *device = frame->device;
    Step step = single_step(frame, layer, output);
    Matrix previous = value_gradient(device, frame_input(frame, layer, 1));
    Step gradients = {
        .gates = device_take(device, step.gates.rows, step.gates.columns),
        .output = value_gradient(device, output),
        .state = output->other_count ? value_gradient(device, &output->others[0]) : NO_MATRIX,
        .previous_output = previous,
        .previous_state = previous,
    };
    cell_of(layer)->backward(frame, layer, &step, &gradients);
    frame_accumulate(frame, value_gradient_target(device, frame_input(frame, layer, 0)), 1, gradients.gates,
                     NO_MATRIX);
    device_give_back(device, &gradients.gates);
}

#define OVER_SEQUENCES                                                                  \
    {NEED_NUMBERS | NEED_SEQUENCE}, .adds_own_bias = true, .forward = sequence_forward, \
                                    .backward = sequence_backward
#define FOR_ONE_STEP \
    {NEED_NUMBERS, NEED_NUMBERS}, .adds_own_bias = true, .forward = step_forward, .backward = step_backward

const LayerKind recurrent_kinds[] = {
    {"recurrent", OVER_SEQUENCES, .details = &plain_cell},
    {"lstm", OVER_SEQUENCES, .details = &lstm_cell},
    {"gru", OVER_SEQUENCES, .details = &gru_cell},
    /* The first gives its state as another output. */
    {"lstm_step", FOR_ONE_STEP, .details = &lstm_cell},
    {"gru_step", FOR_ONE_STEP, .details = &gru_cell},
    {0},
};
