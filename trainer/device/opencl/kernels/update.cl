/* The optimizers' steps, each number in one visit. */
#include "device/opencl/kernels/dialect.h"

#include "device/formulas/activations.h"

typedef struct Weight {
    float value;
    float velocity;
    float squares;
    float extra;
} Weight;

INLINED float decayed(float kept, float old, float fresh)
{
    return kept * old + (1 - kept) * fresh;
}

/* A number whose gradient has always been 0 stays as it is under Adamax. */
INLINED void step_adam(Update update, Weight *weight, float gradient)
{
    float divisor = 0;
    weight->velocity = decayed(update.momentum, weight->velocity, gradient);
    if (update.method == METHOD_ADAM) {
        weight->squares = decayed(update.rho, weight->squares, gradient * gradient);
        divisor = sqrtf(weight->squares) + update.epsilon;
    } else {
        weight->squares = fmaxf(update.rho * weight->squares, fabsf(gradient));
        divisor = weight->squares == 0 ? INFINITY : weight->squares;
    }
    weight->value -= update.rate * update.correction * weight->velocity / divisor;
}

INLINED void accumulate(Update update, Weight *weight, float gradient)
{
    if (update.method == METHOD_ADAGRAD || (update.is_first && update.method != METHOD_ADADELTA))
        weight->squares += gradient * gradient;
    else
        weight->squares = decayed(update.rho, weight->squares, gradient * gradient);
    if (update.method == METHOD_RMSPROP)
        weight->extra = decayed(update.rho, weight->extra, gradient);
}

/* Of the rate. */
INLINED float scale_of(Update update, Weight weight)
{
    switch (update.method) {
    case METHOD_ADAGRAD:
    case METHOD_DECAYED_ADAGRAD:
        return 1 / sqrtf(weight.squares + update.epsilon);
    case METHOD_RMSPROP:
        return 1 / sqrtf(fmaxf(weight.squares - weight.extra * weight.extra, 0.0F) + update.epsilon);
    case METHOD_ADADELTA:
        return sqrtf((weight.extra + update.epsilon) / (weight.squares + update.epsilon));
    default:
        return 1;
    }
}

INLINED Weight updated(Update update, Weight weight, float gradient, float elapsed)
{
    bool is_adam = update.method == METHOD_ADAM || update.method == METHOD_ADAMAX;
    if (update.clipping > 0)
        gradient = limited(gradient, -update.clipping, update.clipping);
    if (!is_adam && !update.only_penalizes)
        accumulate(update, &weight, gradient);
    float scale = scale_of(update, weight);
    float rate = update.rate * scale;
    if (update.method == METHOD_ADADELTA)
        weight.extra = decayed(update.rho, weight.extra, (scale * gradient) * (scale * gradient));

    if (is_adam) {
        step_adam(update, &weight, gradient);
    } else if (!update.only_penalizes) {
        weight.velocity = update.momentum * weight.velocity - rate * (gradient + update.decay * weight.value);
        weight.value += weight.velocity;
    }
    if (update.l1 > 0 || update.l2 > 0) {
        float size = fabsf(weight.value) - rate * update.l1 * elapsed;
        weight.value = (size < 0 ? 0 : copysignf(size, weight.value)) / (1 + rate * update.l2 * elapsed);
    }
    return weight;
}

/* `rows` may be NULL for all. Its moves have a row in `to`, and the batches that have elapsed as their
 * weight. */
KERNEL void update_weights(MATRIX(value), MATRIX(gradient), MATRIX(velocity), MATRIX(squares), MATRIX(extra),
                           Update update, GLOBAL const Move *rows, int row_count)
{
    FOR_EACH(index, row_count * value.columns) {
        unsigned row = index / value.columns;
        unsigned place = rows ? rows[row].to * value.columns + index % value.columns : index;
        Weight weight = {
            FLAT(value, place),
            IS_THERE(velocity) ? FLAT(velocity, place) : 0,
            IS_THERE(squares) ? FLAT(squares, place) : 0,
            IS_THERE(extra) ? FLAT(extra, place) : 0,
        };
        weight = updated(update, weight, IS_THERE(gradient) ? FLAT(gradient, place) : 0,
                         rows ? rows[row].weight : 1);
        FLAT(value, place) = weight.value;
        if (IS_THERE(gradient))
            FLAT(gradient, place) = 0;
        if (IS_THERE(velocity))
            FLAT(velocity, place) = weight.velocity;
        if (IS_THERE(squares))
            FLAT(squares, place) = weight.squares;
        if (IS_THERE(extra))
            FLAT(extra, place) = weight.extra;
    }
}
