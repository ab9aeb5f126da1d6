/* The optimizers' steps. Numbers are taken in blocks that stay in the cache from one stage to the next. */
#include <math.h>

#include "device/cpu/kernels.h"

enum {
    BLOCK = 1024,
};

typedef struct Block {
    int64_t count;
    float *restrict value;
    float *restrict gradient;
    float *restrict velocity;
    float *restrict squares;
    float *restrict extra;
    float *restrict scales; /* of the rate, for each number */
} Block;

INLINED void step_adam(Update update, Block block)
{
    float rate = update.rate * update.correction;
    for (int64_t index = 0; index < block.count; index++) {
        float gradient = block.gradient[index];
        float mean = update.momentum * block.velocity[index] + (1 - update.momentum) * gradient;
        float square = update.rho * block.squares[index] + (1 - update.rho) * gradient * gradient;
        block.velocity[index] = mean;
        block.squares[index] = square;
        block.value[index] -= rate * mean / (sqrtf(square) + update.epsilon);
    }
}

/* A number whose gradient has always been 0 stays as it is, where v1 divided 0 by 0. */
INLINED void step_adamax(Update update, Block block)
{
    float rate = update.rate * update.correction;
    for (int64_t index = 0; index < block.count; index++) {
        float gradient = block.gradient[index];
        float mean = update.momentum * block.velocity[index] + (1 - update.momentum) * gradient;
        float bound = MAX(update.rho * block.squares[index], fabsf(gradient));
        block.velocity[index] = mean;
        block.squares[index] = bound;
        block.value[index] -= rate * mean / (bound == 0 ? INFINITY : bound);
    }
}

INLINED void accumulate(Update update, Block block)
{
    bool sums = update.method == METHOD_ADAGRAD || (update.is_first && update.method != METHOD_ADADELTA);
    float kept = sums ? 1 : update.rho;
    float taken = sums ? 1 : 1 - update.rho;
    for (int64_t index = 0; index < block.count; index++)
        block.squares[index] =
            kept * block.squares[index] + taken * block.gradient[index] * block.gradient[index];
    for (int64_t index = 0; update.method == METHOD_RMSPROP && index < block.count; index++)
        block.extra[index] = update.rho * block.extra[index] + (1 - update.rho) * block.gradient[index];
}

INLINED void find_scales(Update update, Block block)
{
    if (update.method == METHOD_ADAGRAD || update.method == METHOD_DECAYED_ADAGRAD) {
        for (int64_t index = 0; index < block.count; index++)
            block.scales[index] = 1 / sqrtf(block.squares[index] + update.epsilon);
    } else if (update.method == METHOD_RMSPROP) {
        for (int64_t index = 0; index < block.count; index++) {
            float variance = block.squares[index] - block.extra[index] * block.extra[index];
            block.scales[index] = 1 / sqrtf(MAX(variance, 0) + update.epsilon);
        }
    } else if (update.method == METHOD_ADADELTA) {
        for (int64_t index = 0; index < block.count; index++) {
            float scale =
                sqrtf((block.extra[index] + update.epsilon) / (block.squares[index] + update.epsilon));
            float step = scale * block.gradient[index];
            block.scales[index] = scale;
            block.extra[index] = update.rho * block.extra[index] + (1 - update.rho) * step * step;
        }
    } else {
        for (int64_t index = 0; index < block.count; index++)
            block.scales[index] = 1;
    }
}

INLINED void step_with_scales(Update update, Block block)
{
    for (int64_t index = 0; index < block.count; index++) {
        float pull = block.gradient[index] + update.decay * block.value[index];
        float step = -update.rate * block.scales[index] * pull;
        if (block.velocity) {
            step += update.momentum * block.velocity[index];
            block.velocity[index] = step;
        }
        block.value[index] += step;
    }
}

INLINED void penalize(Update update, Block block)
{
    for (int64_t index = 0; index < block.count; index++) {
        float rate = update.rate * block.scales[index];
        float size = fabsf(block.value[index]) - rate * update.l1;
        block.value[index] = (size < 0 ? 0 : copysignf(size, block.value[index])) / (1 + rate * update.l2);
    }
}

VECTORIZED static void update_block(const Update *settings, const Block *operands)
{
    Update update = *settings;
    Block block = *operands;
    bool is_adam = update.method == METHOD_ADAM || update.method == METHOD_ADAMAX;
    bool penalizes = update.l1 > 0 || update.l2 > 0;
    bool has_extra = update.method == METHOD_RMSPROP || update.method == METHOD_ADADELTA;
    g_assert(block.gradient || (update.only_penalizes && !is_adam && update.method != METHOD_ADADELTA));
    g_assert((block.velocity || !is_adam) && (block.extra || !has_extra));
    g_assert(block.value && (block.squares || update.method == METHOD_MOMENTUM));
    if (!is_adam && block.squares && !update.only_penalizes)
        accumulate(update, block);
    if (!is_adam || penalizes)
        find_scales(update, block);

    if (update.method == METHOD_ADAM)
        step_adam(update, block);
    else if (update.method == METHOD_ADAMAX)
        step_adamax(update, block);
    else if (!update.only_penalizes)
        step_with_scales(update, block);
    if (penalizes)
        penalize(update, block);
}

void cpu_update(Device *device, const Update *update, const UpdateOperands *operands)
{
    float scales[BLOCK];
    for (int64_t first = 0; first < operands->value.columns; first += BLOCK) {
        int64_t count = MIN(BLOCK, operands->value.columns - first);
        Matrix gradient = matrix_columns(operands->gradient, first, count);
        if (update->clipping > 0)
            cpu_clamp(device, gradient, update->clipping);
        Block block = {
            .count = count,
            .value = operands->value.data + first,
            .gradient = gradient.data,
            .velocity = matrix_columns(operands->state[STATE_VELOCITY], first, count).data,
            .squares = matrix_columns(operands->state[STATE_SQUARES], first, count).data,
            .extra = matrix_columns(operands->state[STATE_EXTRA], first, count).data,
            .scales = scales,
        };
        update_block(update, &block);
        cpu_fill(device, gradient, 0);
    }
}

void cpu_update_rows(Device *device, const Update *update, const UpdateOperands *operands, UpdatedRows rows)
{
    for (int64_t index = 0; index < rows.count; index++) {
        int64_t row = rows.rows[index];
        UpdateOperands own = {.value = matrix_rows(operands->value, row, 1),
                              .gradient = matrix_rows(operands->gradient, row, 1)};
        for (size_t state = 0; state < STATE_COUNT; state++)
            own.state[state] = matrix_rows(operands->state[state], row, 1);
        Update overdue = *update;
        overdue.l1 *= rows.elapsed[index];
        overdue.l2 *= rows.elapsed[index];
        cpu_update(device, &overdue, &own);
    }
}
