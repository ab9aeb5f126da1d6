/* GPUs as a device: the table, and the members that are one launch each. */
#include "device/opencl/kernels.h"

static UnitFacts describe(size_t unit)
{
    return card_at(unit)->facts;
}

static void fill(Device *device G_GNUC_UNUSED, Matrix matrix, float number)
{
    LAUNCH("fill", matrix_count(matrix), MATRIX(matrix), FLOAT(number));
}

static void clamp(Device *device G_GNUC_UNUSED, Matrix matrix, float limit)
{
    LAUNCH("limit", matrix_count(matrix), MATRIX(matrix), FLOAT(limit));
}

static void drop(Device *device G_GNUC_UNUSED, Matrix matrix, float rate, uint64_t key)
{
    LAUNCH("drop", matrix_count(matrix), MATRIX(matrix), FLOAT(rate), INT(key), INT(key >> 32));
}

static void activate(Device *device G_GNUC_UNUSED, Activation activation, Matrix output, Matrix input)
{
    if (activation != ACTIVATION_SOFTMAX)
        LAUNCH("activate", matrix_count(input), MATRIX(output), MATRIX(input), INT(activation));
    else
        LAUNCH_TEAMS("softmax", input.rows, input.columns, MATRIX(output), MATRIX(input), ARRAY(NO_MATRIX),
                     INT(input.rows));
}

static void activate_backward(Device *device G_GNUC_UNUSED, Activation activation, Matrix gradient, Matrix at)
{
    if (activation != ACTIVATION_SOFTMAX)
        LAUNCH("activate_backward", matrix_count(at), MATRIX(gradient), MATRIX(at), INT(activation));
    else
        LAUNCH_TEAMS("softmax_backward", at.rows, at.columns, MATRIX(gradient), MATRIX(at), ARRAY(NO_MATRIX),
                     INT(at.rows));
}

static void sum_losses(Device *device G_GNUC_UNUSED, Loss loss, Matrix costs, Matrix input, Matrix labels)
{
    LAUNCH_TEAMS("sum_losses", input.rows, input.columns, MATRIX(costs), MATRIX(input), MATRIX(labels),
                 INT(loss));
}

static void loss_backward(Device *device G_GNUC_UNUSED, Loss loss, Matrix input_gradient, Matrix input,
                          Matrix labels, Matrix cost_gradient)
{
    LAUNCH("loss_backward", matrix_count(input), MATRIX(input_gradient), MATRIX(input), MATRIX(labels),
           MATRIX(cost_gradient), INT(loss));
}

static void cross_entropy(Device *device G_GNUC_UNUSED, Matrix costs, Matrix input, const int32_t *labels)
{
    g_autoptr(Card) card = card_lock(input);
    Matrix sent = card_send(card, SCRATCH_INDICES, labels, input.rows, 1);
    LAUNCH("cross_entropy", input.rows, MATRIX(costs), MATRIX(input), ARRAY(sent));
}

static void cross_entropy_backward(Device *device G_GNUC_UNUSED, Matrix input_gradient, Matrix input,
                                   const int32_t *labels, Matrix cost_gradient)
{
    g_autoptr(Card) card = card_lock(input);
    Matrix sent = card_send(card, SCRATCH_INDICES, labels, input.rows, 1);
    LAUNCH("cross_entropy_backward", input.rows, MATRIX(input_gradient), MATRIX(input), ARRAY(sent),
           MATRIX(cost_gradient));
}

const DeviceKind opencl_device = {
    .update_chunk = 1 << 21, /* which fit a card's outbox */
    .prepare = cards_find,
    .open = cards_open,
    .describe = describe,
    .allocate = opencl_allocate,
    .free = opencl_free,
    .finish = opencl_finish,
    .upload = opencl_upload,
    .download = opencl_download,
    .fill = fill,
    .clamp = clamp,
    .summarize = opencl_summarize,
    .combine = opencl_combine,
    .multiply = opencl_multiply,
    .move_rows = opencl_move_rows,
    .drop = drop,
    .activate = activate,
    .activate_backward = activate_backward,
    .sequence_softmax = opencl_sequence_softmax,
    .sequence_softmax_backward = opencl_sequence_softmax_backward,
    .largest_columns = opencl_largest_columns,
    .sequence_max = opencl_sequence_max,
    .sequence_max_backward = opencl_sequence_max_backward,
    .convolve = opencl_convolve,
    .convolve_backward = opencl_convolve_backward,
    .pool = opencl_pool,
    .pool_backward = opencl_pool_backward,
    .batch_norm = opencl_batch_norm,
    .batch_norm_backward = opencl_batch_norm_backward,
    .response_norm = opencl_response_norm,
    .response_norm_backward = opencl_response_norm_backward,
    .loss = sum_losses,
    .loss_backward = loss_backward,
    .cross_entropy = cross_entropy,
    .cross_entropy_backward = cross_entropy_backward,
    .update = opencl_update,
    .update_rows = opencl_update_rows,
};
