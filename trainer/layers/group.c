/* Recurrent groups. The step's layers get a frame for each time, with a sample for each sequence that is
 * still running. They reach the outside, and the time before, only through the three kinds of layer here. */
#include <string.h>

#include "layers/timeline.h"

typedef struct Unrolling {
    const Layer *group;
    Value *outer_values;
    const Timeline *timeline;
    Frame *frames; /* by time */
} Unrolling;

/* Where a value's rows were copied from. */
typedef struct Selection {
    Value *source;
    const int32_t *rows;
} Selection;

static Sparse select_sparse(Frame *frame, Sparse source, const int32_t *rows, int64_t count)
{
    int32_t *starts = SCRAP(frame, int32_t, count + 1);
    for (int64_t row = 0; row < count; row++)
        starts[row + 1] = starts[row] + source.row_starts[rows[row] + 1] - source.row_starts[rows[row]];
    int32_t *columns = SCRAP(frame, int32_t, starts[count]);
    float *values = SCRAP(frame, float, starts[count]);
    for (int64_t row = 0; row < count; row++) {
        for (int32_t entry = starts[row]; entry < starts[row + 1]; entry++) {
            int32_t from = source.row_starts[rows[row]] + entry - starts[row];
            columns[entry] = source.columns[from];
            values[entry] = source.values ? source.values[from] : 1;
        }
    }
    return (Sparse){starts[count], starts, frame_sequence_of_rows(frame, (Sequences){count, starts}), columns,
                    values};
}

static void select_rows(Frame *frame, Value *output, Value *source, const int32_t *rows, int64_t count)
{
    Selection *selection = SCRAP(frame, Selection, 1);
    *selection = (Selection){source, rows};
    output->notes = selection;
    output->rows = count;
    output->forms = source->forms;
    output->needs_gradient = source->needs_gradient;
    if (source->forms & FORM_NUMBERS)
        RUN(frame->device, move_rows, into(frame_make_numbers(frame, output)), source->numbers,
            (RowMoves){count, .from = rows});
    if (source->forms & FORM_SPARSE)
        output->sparse = select_sparse(frame, source->sparse, rows, count);
    if (source->forms & FORM_IDS) {
        int32_t *ids = SCRAP(frame, int32_t, count);
        for (int64_t row = 0; row < count; row++)
            ids[row] = source->ids[rows[row]];
        output->ids = ids;
    }
}

/* A sample is a row, or a whole sequence. */
static void select_samples(Frame *frame, Value *output, Value *source, const int32_t *samples, int64_t count)
{
    const int32_t *bounds = source->sequences.starts;
    if (!bounds) {
        select_rows(frame, output, source, samples, count);
        return;
    }
    int32_t *starts = SCRAP(frame, int32_t, count + 1);
    for (int64_t index = 0; index < count; index++)
        starts[index + 1] = starts[index] + bounds[samples[index] + 1] - bounds[samples[index]];
    int32_t *rows = SCRAP(frame, int32_t, starts[count]);
    for (int64_t index = 0; index < count; index++) {
        for (int32_t row = starts[index]; row < starts[index + 1]; row++)
            rows[row] = bounds[samples[index]] + row - starts[index];
    }
    select_rows(frame, output, source, rows, starts[count]);
    output->sequences = (Sequences){count, starts};
}

static void selection_backward(Frame *frame, const Layer *layer G_GNUC_UNUSED, Value *output)
{
    const Selection *selection = output->notes;
    RUN(frame->device, move_rows, onto(value_gradient(frame->device, selection->source)), output->gradient,
        (RowMoves){output->rows, .to = selection->rows});
}

static Value *outer_input(const Unrolling *unrolling, size_t index)
{
    return &unrolling->outer_values[unrolling->group->inputs.items[index]];
}

static int64_t running(const Frame *frame)
{
    return timeline_running(frame->unrolling->timeline, frame->time);
}

static bool have_same_lengths(Sequences left, Sequences right)
{
    return left.starts && right.starts && left.count == right.count &&
           memcmp(left.starts, right.starts, (left.count + 1) * sizeof(int32_t)) == 0;
}

static bool step_input_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    Value *source = outer_input(frame->unrolling, layer->source);
    if (frame->time == 0 &&
        !have_same_lengths(source->sequences, outer_input(frame->unrolling, 0)->sequences))
        return layer_fail(layer, error,
                          "it is not a sequence as long as the group's first input; wrap it in StaticInput");
    select_rows(frame, output, source, timeline_rows(frame->unrolling->timeline, frame->time),
                running(frame));
    return true;
}

static bool static_input_forward(Frame *frame, const Layer *layer, Value *output,
                                 GError **error G_GNUC_UNUSED)
{
    select_samples(frame, output, outer_input(frame->unrolling, layer->source),
                   frame->unrolling->timeline->ranked, running(frame));
    return true;
}

static bool memory_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    if (frame->time == 0)
        return static_input_forward(frame, layer, output, error);
    int32_t *samples = SCRAP(frame, int32_t, running(frame));
    for (int32_t index = 0; index < running(frame); index++)
        samples[index] = index;
    Value *previous = &frame->unrolling->frames[frame->time - 1].values[layer->link];
    select_samples(frame, output, previous, samples, running(frame));
    return true;
}

static Value *group_output(Value *output, size_t index)
{
    return index == 0 ? output : &output->others[index - 1];
}

/* Adds one time's rows to an output of the group. The first time decides its forms. */
static bool collect(Frame *frame, const Layer *layer, Value *whole, const Value *part, GError **error)
{
    const int32_t *rows = timeline_rows(frame->unrolling->timeline, frame->time);
    unsigned forms = part->forms & (FORM_NUMBERS | FORM_IDS);
    if (part->rows != running(frame) || !forms || (frame->time > 0 && forms != whole->forms))
        return layer_fail(layer, error, "a step must give one row of numbers, or one id, for each sequence");
    if (frame->time == 0) {
        whole->forms = forms;
        whole->ids = SCRAP(frame, int32_t, forms & FORM_IDS ? whole->rows : 0);
        if (forms & FORM_NUMBERS)
            frame_make_numbers(frame, whole);
    }
    whole->needs_gradient |= part->needs_gradient;
    if (forms & FORM_NUMBERS)
        RUN(frame->device, move_rows, into(whole->numbers), part->numbers,
            (RowMoves){part->rows, .to = rows});
    for (int64_t row = 0; forms & FORM_IDS && row < part->rows; row++)
        ((int32_t *)whole->ids)[rows[row]] = part->ids[row];
    return true;
}

static const Unrolling *unroll(Frame *frame, const Layer *layer, Sequences sequences)
{
    Unrolling *unrolling = SCRAP(frame, Unrolling, 1);
    const Timeline *timeline = timeline_new(frame, sequences, layer->reverse);
    *unrolling = (Unrolling){layer, frame->values, timeline, SCRAP(frame, Frame, timeline->steps)};
    for (int64_t time = 0; time < timeline->steps; time++) {
        Value *values = SCRAP(frame, Value, layer->step.count);
        unrolling->frames[time] =
            (Frame){frame->network, frame->device, layer->step, values, unrolling, time};
    }
    return unrolling;
}

static void start_outputs(Frame *frame, const Layer *layer, Value *output, int64_t steps)
{
    output->other_count = layer->outputs.count - 1;
    output->others = SCRAP(frame, Value, output->other_count);
    for (size_t index = 0; index < layer->outputs.count; index++) {
        Value *whole = group_output(output, index);
        whole->rows = output->rows;
        whole->sequences = output->sequences;
        whole->width = layer->step.items[layer->outputs.items[index]].size;
        if (steps == 0) {
            whole->forms = FORM_IDS;
            frame_make_numbers(frame, whole);
        }
    }
}

static bool group_forward(Frame *frame, const Layer *layer, Value *output, GError **error)
{
    const Unrolling *unrolling = output->notes = unroll(frame, layer, output->sequences);
    start_outputs(frame, layer, output, unrolling->timeline->steps);
    for (int64_t time = 0; time < unrolling->timeline->steps; time++) {
        Frame *step = &unrolling->frames[time];
        if (!frame_forward(step, error))
            return false;
        for (size_t index = 0; index < layer->outputs.count; index++) {
            size_t inner = layer->outputs.items[index];
            if (!collect(step, &layer->step.items[inner], group_output(output, index), &step->values[inner],
                         error))
                return false;
        }
    }
    return true;
}

static void group_backward(Frame *frame, const Layer *layer, Value *output)
{
    const Unrolling *unrolling = output->notes;
    for (int64_t time = unrolling->timeline->steps; time-- > 0;) {
        Frame *step = &unrolling->frames[time];
        RowMoves moves = {running(step), .from = timeline_rows(unrolling->timeline, time)};
        for (size_t index = 0; index < layer->outputs.count; index++) {
            Matrix gradient = group_output(output, index)->gradient;
            Value *part = &step->values[layer->outputs.items[index]];
            if (gradient.data && part->needs_gradient)
                RUN(frame->device, move_rows, value_gradient_target(frame->device, part), gradient, moves);
        }
        frame_backward(step);
    }
}

static void group_clear(Frame *frame G_GNUC_UNUSED, Value *output)
{
    const Unrolling *unrolling = output->notes;
    for (int64_t time = 0; time < unrolling->timeline->steps; time++)
        frame_clear(&unrolling->frames[time]);
}

const LayerKind group_kinds[] = {
    {"group",
     {NEED_ANY_SEQUENCE},
     .forward = group_forward,
     .backward = group_backward,
     .clear = group_clear},
    {"step_input", .forward = step_input_forward, .backward = selection_backward},
    {"static_input", .forward = static_input_forward, .backward = selection_backward},
    {"memory", .forward = memory_forward, .backward = selection_backward},
    {0},
};
