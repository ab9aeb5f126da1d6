/* --job=checkgrad: compares each parameter's gradient with central differences of the cost, on one batch.
 *
 * There are two directions. Along the gradient shows a wrong size, and a random one shows a missing part.
 * With 32-bit floats no one step suits every model: a short one drowns in rounding, and a long one crosses
 * the kinks of ReLU and max. So a few are tried, and the best counts. */
#include <math.h>

#include "program/interrupt.h"
#include "program/log.h"
#include "program/session.h"

#define TOLERANCE 0.02
#define CLOSE_ENOUGH 0.001
#define STEP_GROWTH 4.0
/* The longest step, as a root mean square for each number. */
#define LONGEST_STEP 0.05
/* A change of the cost below this share of it cannot be told from rounding. */
#define ROUNDING 1e-6

enum {
    STEP_SIZES = 7,
};

typedef struct Check {
    Machine *machine;
    const Batch *batch;
    double epsilon;
    double cost;
    const Parameter *parameter;
    Matrix weight;
    Matrix original;
    Matrix gradient;
    Matrix direction; /* of length 1 */
} Check;

static bool find_cost(Check *check, bool goes_backward, double *ret_cost, GError **error)
{
    g_autofree Tally *tally = tally_new(check->machine->model);
    if (!machine_run(check->machine, (Run){check->batch, .is_training = true, .goes_backward = goes_backward},
                     error))
        return false;
    machine_collect(check->machine, tally);
    *ret_cost = tally->totals[TALLY_COST];
    return true;
}

static bool cost_at(Check *check, double step, double *ret_cost, GError **error)
{
    Device *device = check->machine->device;
    RUN(device, combine, onto(check->weight), (float)step, check->direction, NO_MATRIX);
    machine_note_change(check->machine, check->parameter);
    bool found = find_cost(check, false, ret_cost, error);
    device_copy(device, into(check->weight), check->original);
    machine_note_change(check->machine, check->parameter);
    return found;
}

static double dot(Device *device, Matrix left, Matrix right)
{
    Matrix products = device_take(device, left.rows, left.columns);
    RUN(device, combine, into(products), 1, left, right);
    double sum = RUN(device, summarize, products).sum;
    device_give_back(device, &products);
    return sum;
}

/* Raises `worst` to the difference along the direction, relative to `typical`, the slope to be expected. */
static bool compare(Check *check, double typical, double *worst, GError **error)
{
    Device *device = check->machine->device;
    device_scale(device, check->direction, 1 / sqrt(dot(device, check->direction, check->direction)));
    double slope = dot(device, check->direction, check->gradient);
    double longest = LONGEST_STEP * sqrt((double)matrix_count(check->weight));
    double cost = MAX(fabs(check->cost), 1);
    double step = MIN(check->epsilon * cost / typical, longest);
    double best = INFINITY;
    for (int size = 0; size < STEP_SIZES && step <= longest && best > CLOSE_ENOUGH; size++) {
        double above = 0;
        double below = 0;
        if (!cost_at(check, step, &above, error) || !cost_at(check, -step, &below, error))
            return false;
        double scale = MAX(MAX(typical, fabs(slope)), ROUNDING * cost / (TOLERANCE * longest));
        best = MIN(best, fabs((above - below) / (2 * step) - slope) / scale);
        step *= STEP_GROWTH;
    }
    *worst = MAX(*worst, best);
    return true;
}

static bool compare_both_ways(Check *check, const Parameter *parameter, double *worst, GError **error)
{
    Device *device = check->machine->device;
    int64_t count = parameter_size(parameter);
    double length = sqrt(dot(device, check->gradient, check->gradient));
    device_copy(device, into(check->direction), check->gradient);
    if (length > 0 && !compare(check, length, worst, error))
        return false;
    Random random = random_for(check->machine->options.seed, RANDOM_DIRECTIONS, parameter->index);
    g_autofree float *numbers = g_new(float, count);
    random_fill_normal(&random, numbers, count);
    RUN(device, upload, check->direction, numbers);
    return compare(check, length / sqrt((double)count), worst, error);
}

static bool check_parameter(Check *check, const Parameter *parameter, double *ret_difference, GError **error)
{
    Device *device = check->machine->device;
    int64_t count = parameter_size(parameter);
    check->parameter = parameter;
    check->weight = matrix_part(check->machine->weights[parameter->index], 0, 1, count);
    check->gradient = machine_merge_gradient(check->machine, device, parameter, 0, count);
    check->original = device_take(device, 1, count);
    check->direction = device_take(device, 1, count);
    device_copy(device, into(check->original), check->weight);
    bool compared = compare_both_ways(check, parameter, ret_difference, error);
    device_give_back(device, &check->original);
    device_give_back(device, &check->direction);
    return compared;
}

bool checkgrad_job(Session *session, GError **error)
{
    const Model *model = session->machine->model;
    g_autoptr(Batch) batch =
        session_start_weights(session, error) ? session_first_batch(session, error) : NULL;
    Check check = {session->machine, batch, .epsilon = session->flags->checkgrad_eps};
    if (!batch || !find_cost(&check, true, &check.cost, error))
        return false;
    size_t failures = 0;
    for (size_t index = 0; index < model->parameter_count && !interrupt_has_come(); index++) {
        const Parameter *parameter = &model->parameters[index];
        double difference = 0;
        if (parameter->is_static)
            continue;
        if (!check_parameter(&check, parameter, &difference, error))
            return false;
        bool agrees = difference <= TOLERANCE;
        LOG_INFO("%s diff=%g%s", parameter->name, difference, agrees ? "" : " ***");
        failures += !agrees;
    }
    return failures == 0 || error_set(error, ERROR_FAILED,
                                      "%zu gradients, marked ***, are over %g%% off their finite differences",
                                      failures, 100 * TOLERANCE);
}
