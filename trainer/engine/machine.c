#include "engine/machine.h"

#include <inttypes.h>

#include "engine/description.h"

typedef struct Running {
    Machine *machine;
    Run run;
    GError *errors[MOST_THREADS];
} Running;

static bool has_own_units(MachineOptions options)
{
    return options.device->open;
}

static size_t unit_of(MachineOptions options, size_t thread)
{
    return has_own_units(options) ? options.first_unit + thread : 0;
}

static bool check_memory(const Model *model, MachineOptions options, size_t unit, GError **error)
{
    double gradients = has_own_units(options) ? 1 : (double)options.threads;
    double copies = 1 + (options.learns ? gradients : 0);
    double size = 0;
    const Parameter *largest = model->parameters;
    for (size_t index = 0; index < model->parameter_count; index++) {
        const Parameter *parameter = &model->parameters[index];
        size += copies * (double)parameter_size(parameter) * sizeof(float);
        largest = parameter_size(parameter) > parameter_size(largest) ? parameter : largest;
    }
    UnitFacts facts = options.device->describe(unit);
    if (size > (double)facts.memory_size)
        return error_set(
            error, ERROR_TOO_LARGE,
            "the parameters need %.1f GiB, which is more than the memory of %s; the largest is '%s', of %" PRId64
            " x %" PRId64,
            size / (1 << 30), facts.name, largest->name, largest->rows, largest->columns);
    if (size > 0 && parameter_size(largest) > facts.most_numbers)
        return error_set(error, ERROR_TOO_LARGE,
                         "parameter '%s' is %" PRId64 " x %" PRId64 ", and %s holds at most %" PRId64
                         " numbers in one piece; make it smaller",
                         largest->name, largest->rows, largest->columns, facts.name, facts.most_numbers);
    return true;
}

static bool open_units(const Model *model, MachineOptions options, GError **error)
{
    if (!options.device->prepare(error) ||
        (has_own_units(options) && !options.device->open(options.first_unit, options.threads, error)))
        return false;
    for (size_t unit = unit_of(options, 0); unit <= unit_of(options, options.threads - 1); unit++) {
        if (!check_memory(model, options, unit, error))
            return false;
    }
    return true;
}

static bool has_replica(const Machine *machine, size_t thread)
{
    return has_own_units(machine->options) && thread > 0;
}

Machine *machine_new(json_t *description, MachineOptions options, GError **error)
{
    g_autoptr(Machine) machine = g_new0(Machine, 1);
    machine->options = options;
    Model *model = machine->model = model_read(description, error);
    if (!model || !open_units(model, options, error))
        return NULL;
    machine->workers = workers_new(options.threads, error);
    if (!machine->workers)
        return NULL;

    machine->device = device_new(options.device, unit_of(options, 0));
    machine->weights = g_new(Matrix, model->parameter_count);
    for (size_t index = 0; index < model->parameter_count; index++)
        machine->weights[index] =
            device_take(machine->device, model->parameters[index].rows, model->parameters[index].columns);
    machine->replicas = replicas_new(model, machine->device, machine->weights,
                                     has_own_units(options) ? options.threads - 1 : 0);
    machine->networks = g_new(Network *, options.threads);
    machine->tallies = g_new(Tally *, options.threads);
    for (size_t index = 0; index < options.threads; index++) {
        const Matrix *weights =
            has_replica(machine, index) ? replicas_weights(machine->replicas, index - 1) : machine->weights;
        machine->networks[index] =
            network_new(model, device_new(options.device, unit_of(options, index)), weights, options.learns);
        machine->tallies[index] = tally_new(model);
    }
    return g_steal_pointer(&machine);
}

void machine_free(Machine *machine)
{
    if (!machine)
        return;
    workers_free(machine->workers);
    for (size_t index = 0; machine->networks && index < machine->options.threads; index++) {
        network_free(machine->networks[index]);
        g_free(machine->tallies[index]);
    }
    replicas_free(machine->replicas);
    for (size_t index = 0; machine->weights && index < machine->model->parameter_count; index++)
        device_give_back(machine->device, &machine->weights[index]);
    device_free(machine->device);
    model_free(machine->model);
    g_free(machine->networks);
    g_free(machine->tallies);
    g_free(machine->weights);
    g_free(machine);
}

static Share share_of(const Batch *batch, int64_t index, int64_t count)
{
    int64_t first = batch->samples * index / count;
    return (Share){batch, first, batch->samples * (index + 1) / count - first};
}

static void run_share(void *context, size_t worker)
{
    Running *running = context;
    Machine *machine = running->machine;
    Run run = running->run;
    if (has_replica(machine, worker))
        replicas_refresh(machine->replicas, worker - 1);
    if (worker >= machine->busy_networks)
        return;
    Network *network = machine->networks[worker];
    network->share = share_of(run.batch, (int64_t)worker, (int64_t)machine->busy_networks);
    network->dropout = random_branch(random_for(machine->options.seed, RANDOM_DROPOUT, run.number), worker);
    network->is_training = run.is_training;
    /* The weights are shared, so one network alone may write to them. */
    network->moves_statistics = run.moves_statistics && worker == 0;
    network->keeps_values = run.keeps_values;
    network->watcher = run.watcher;
    GError **error = &running->errors[worker];
    if (network_forward(network, error) && tally_add_network(machine->tallies[worker], network, error) &&
        run.goes_backward)
        network_backward(network);
}

static void note_moved_statistics(Machine *machine)
{
    bool *has_moved = machine->networks[0]->has_moved;
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        if (has_moved[index])
            machine_note_change(machine, &machine->model->parameters[index]);
        has_moved[index] = false;
    }
}

bool machine_run(Machine *machine, Run run, GError **error)
{
    Running running = {machine, run, {0}};
    machine->busy_networks = MIN(machine->options.threads, (size_t)run.batch->samples);
    replicas_collect(machine->replicas);
    workers_run(machine->workers, run_share, &running);
    note_moved_statistics(machine);
    bool succeeded = true;
    for (size_t index = 0; index < machine->busy_networks; index++) {
        if (running.errors[index])
            g_propagate_error(succeeded ? error : NULL, running.errors[index]);
        succeeded = succeeded && !running.errors[index];
    }
    return succeeded;
}

static void run_share_backward(void *context, size_t worker)
{
    Machine *machine = context;
    if (worker < machine->busy_networks)
        network_backward(machine->networks[worker]);
}

void machine_backward(Machine *machine)
{
    workers_run(machine->workers, run_share_backward, machine);
}

void machine_finish(Machine *machine)
{
    for (size_t index = 0; index < machine->options.threads; index++)
        machine->options.device->finish(machine->networks[index]->device);
}

void machine_collect(Machine *machine, Tally *tally)
{
    for (size_t index = 0; index < machine->options.threads; index++) {
        tally_add(tally, machine->tallies[index]);
        tally_reset(machine->tallies[index]);
    }
}

Matrix machine_merge_gradient(Machine *machine, Device *device, const Parameter *parameter, int64_t first,
                              int64_t count)
{
    Matrix sum = matrix_part(machine->networks[0]->gradients[parameter->index].matrix, first, 1, count);
    for (size_t index = 1; sum.data && index < machine->options.threads; index++) {
        Matrix part =
            matrix_part(machine->networks[index]->gradients[parameter->index].matrix, first, 1, count);
        device_copy(device, onto(sum), part);
        RUN(device, fill, part, 0);
    }
    return sum;
}

Matrix machine_merge_gradient_rows(Machine *machine, Device *device, const Parameter *parameter,
                                   const int32_t *rows, int64_t count)
{
    Matrix sum = machine->networks[0]->gradients[parameter->index].matrix;
    g_autofree int32_t *nowhere = g_new(int32_t, count);
    for (int64_t index = 0; index < count; index++)
        nowhere[index] = -1;
    for (size_t index = 1; index < machine->options.threads; index++) {
        Matrix part = machine->networks[index]->gradients[parameter->index].matrix;
        RUN(device, move_rows, onto(sum), part, (RowMoves){count, .to = rows, .from = rows});
        RUN(device, move_rows, into(part), part, (RowMoves){count, .to = rows, .from = nowhere});
    }
    return sum;
}

void machine_note_change(Machine *machine, const Parameter *parameter)
{
    if (parameter)
        replicas_note(machine->replicas, parameter, NULL, 0);
    for (size_t index = 0; !parameter && index < machine->model->parameter_count; index++)
        machine_note_change(machine, &machine->model->parameters[index]);
}

void machine_note_rows(Machine *machine, const Parameter *parameter, const int32_t *rows, int64_t count)
{
    if (count > 0)
        replicas_note(machine->replicas, parameter, rows, count);
}
