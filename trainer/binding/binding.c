#include "binding/binding.h"

#include <string.h>

#include "engine/updater.h"
#include "engine/weights.h"

struct Engine {
    Machine *machine;
    Updater *updater;
    Tally *tally;
    uint64_t runs;
    GError *error;
    char *text;
};

static const char *answer(Engine *engine, char *text)
{
    g_free(engine->text);
    engine->text = text;
    return text;
}

static const char *outcome(Engine *engine, bool succeeded)
{
    g_autoptr(GError) error = g_steal_pointer(&engine->error);
    return succeeded ? NULL : answer(engine, g_strdup(error->message));
}

static const Parameter *parameter_at(const Engine *engine, int64_t index)
{
    return &engine->machine->model->parameters[index];
}

Engine *engine_new(void)
{
    return g_new0(Engine, 1);
}

void engine_free(Engine *engine)
{
    updater_free(engine->updater);
    machine_free(engine->machine);
    g_free(engine->tally);
    g_free(engine->text);
    g_free(engine);
}

const char *engine_open(Engine *engine, const char *description, int64_t threads, int64_t first_gpu,
                        int64_t seed, bool learns)
{
    g_autoptr(json_t) model = json_loads(description, 0, NULL);
    MachineOptions options = {first_gpu < 0 ? &cpu_device : &opencl_device, CLAMP(threads, 1, MOST_THREADS),
                              seed, learns, MAX(first_gpu, 0)};
    engine->machine = machine_new(model, options, &engine->error);
    if (engine->machine)
        engine->tally = tally_new(engine->machine->model);
    return outcome(engine, engine->machine);
}

void engine_finish(Engine *engine)
{
    if (engine->machine)
        machine_finish(engine->machine);
}

void engine_randomize(Engine *engine)
{
    weights_initialize(engine->machine);
}

const char *engine_load(Engine *engine, const char *folder)
{
    return outcome(engine, weights_load(engine->machine, folder, MISSING_FAIL, &engine->error));
}

const char *engine_load_parameter(Engine *engine, int64_t index, const char *path)
{
    return outcome(engine, weight_load(engine->machine, parameter_at(engine, index), path, &engine->error));
}

const char *engine_save_parameter(Engine *engine, int64_t index, const char *path)
{
    return outcome(engine, weight_save(engine->machine, parameter_at(engine, index), path, &engine->error));
}

float *engine_weight(Engine *engine, int64_t index)
{
    return engine->machine->weights[index].data;
}

float *engine_gradient(Engine *engine, int64_t index)
{
    const Parameter *parameter = parameter_at(engine, index);
    Machine *machine = engine->machine;
    return machine_merge_gradient(machine, machine->device, parameter, 0, parameter_size(parameter)).data;
}

static Matrix numbers_of(Engine *engine, int64_t index, bool of_gradient)
{
    float *data = (of_gradient ? engine_gradient : engine_weight)(engine, index);
    return matrix_at(data, 1, parameter_size(parameter_at(engine, index)));
}

void engine_read(Engine *engine, int64_t index, bool of_gradient, float *numbers)
{
    RUN(engine->machine->device, download, numbers, numbers_of(engine, index, of_gradient));
}

void engine_write(Engine *engine, int64_t index, bool of_gradient, const float *numbers)
{
    RUN(engine->machine->device, upload, numbers_of(engine, index, of_gradient), numbers);
    if (!of_gradient)
        machine_note_change(engine->machine, parameter_at(engine, index));
}

const char *engine_forward(Engine *engine, const Batch *batch, bool is_training)
{
    Run run = {batch, engine->runs++, is_training, .moves_statistics = is_training, .keeps_values = true};
    bool succeeded = machine_run(engine->machine, run, &engine->error);
    tally_reset(engine->tally);
    machine_collect(engine->machine, engine->tally);
    return outcome(engine, succeeded);
}

void engine_backward(Engine *engine)
{
    machine_backward(engine->machine);
}

void engine_output_shape(Engine *engine, int64_t layer, OutputShape *ret_shape)
{
    const Value *first = &engine->machine->networks[0]->values[layer];
    *ret_shape = (OutputShape){
        .forms = (first->forms & FORM_IDS) | (first->forms == FORM_IDS ? 0 : FORM_NUMBERS),
        .width = first->width,
        .sequences = first->sequences.starts ? 0 : -1,
    };
    for (size_t index = 0; index < engine->machine->busy_networks; index++) {
        const Value *value = &engine->machine->networks[index]->values[layer];
        ret_shape->rows += value->rows;
        ret_shape->sequences += value->sequences.count;
    }
}

void engine_output(Engine *engine, int64_t layer, float *numbers, int32_t *ids, int32_t *starts)
{
    int64_t first = 0;
    for (size_t index = 0; index < engine->machine->busy_networks; index++) {
        Network *network = engine->machine->networks[index];
        const Value *value = &network->values[layer];
        if (numbers && value->rows) {
            g_autofree float *rows = value_read(network->device, value, value->width);
            memcpy(numbers + first * value->width, rows, value->rows * value->width * sizeof(float));
        }
        for (int64_t row = 0; ids && value->ids && row < value->rows; row++)
            ids[first + row] = value->ids[row];
        for (int64_t sequence = 0; starts && sequence < value->sequences.count; sequence++)
            *++starts = (int32_t)first + value->sequences.starts[sequence + 1];
        first += value->rows;
    }
}

const double *engine_totals(Engine *engine, int64_t *ret_count)
{
    *ret_count = (int64_t)engine->tally->count;
    return engine->tally->totals;
}

const char *engine_figures(Engine *engine, const double *totals)
{
    g_autofree Tally *tally = tally_new(engine->machine->model);
    memcpy(tally->totals, totals, tally->count * sizeof(double));
    g_autoptr(GArray) figures = tally_figures(tally);
    g_autoptr(json_t) object = json_object();
    for (size_t index = 0; index < figures->len; index++) {
        const Figure *figure = &g_array_index(figures, Figure, index);
        json_object_set_new(object, figure->name, json_real(figure->value));
    }
    return answer(engine, json_to_text(object));
}

const char *engine_start_updater(Engine *engine, const char *optimizer)
{
    g_autoptr(json_t) description = json_loads(optimizer, 0, NULL);
    Updater *updater = updater_new(engine->machine, description, &engine->error);
    if (updater) {
        updater_free(engine->updater);
        engine->updater = updater;
    }
    return outcome(engine, updater);
}

void engine_begin_batch(Engine *engine, int64_t samples, int64_t pass)
{
    updater_begin_batch(engine->updater, samples, pass);
}

void engine_update(Engine *engine, int64_t index)
{
    updater_update(engine->updater, parameter_at(engine, index));
}

void engine_end_batch(Engine *engine)
{
    updater_end_batch(engine->updater);
}

void engine_catch_up(Engine *engine)
{
    updater_catch_up(engine->updater);
}

void engine_use_average(Engine *engine, bool uses)
{
    if (uses)
        updater_apply_average(engine->updater);
    else
        updater_restore(engine->updater);
}
