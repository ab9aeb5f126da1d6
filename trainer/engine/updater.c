#include "engine/updater.h"

#include <math.h>

#include "engine/schedule.h"

enum {
    SHORTEST_WINDOW = 10000,
};

typedef struct MethodTraits {
    const char *name;
    bool has_state[STATE_COUNT]; /* a parameter with momentum has a velocity in any case */
} MethodTraits;

static const MethodTraits methods[] = {
    [METHOD_MOMENTUM] = {"momentum", {false}},
    [METHOD_ADAGRAD] = {"adagrad", {false, true}},
    [METHOD_DECAYED_ADAGRAD] = {"decayed_adagrad", {false, true}},
    [METHOD_RMSPROP] = {"rmsprop", {false, true, true}},
    [METHOD_ADADELTA] = {"adadelta", {false, true, true}},
    [METHOD_ADAM] = {"adam", {true, true}},
    [METHOD_ADAMAX] = {"adamax", {true, true}},
};

/* What is kept for one parameter. The matrices that it does not need are missing. */
typedef struct Record {
    Matrix state[STATE_COUNT];
    Matrix window_sum;
    Matrix previous_window_sum;
    Matrix backup;        /* of the weight, while the average is in its place */
    int64_t *row_batches; /* of a sparse parameter: in which each row was last updated */
} Record;

struct Updater {
    Machine *machine;
    json_t *description;
    Schedule schedule;
    Update common; /* to all parameters */
    double average_window;
    int64_t longest_window;
    UpdaterCounts counts;
    Record *records;
    const Parameter *only;
};

static bool is_adam(Method method)
{
    return method == METHOD_ADAM || method == METHOD_ADAMAX;
}

static Record record_new(Updater *updater, const Parameter *parameter)
{
    Device *device = updater->machine->device;
    Record record = {0};
    for (size_t index = 0; index < STATE_COUNT; index++) {
        if (methods[updater->common.method].has_state[index] ||
            (index == STATE_VELOCITY && parameter->momentum != 0))
            record.state[index] = device_take_zeros(device, parameter->rows, parameter->columns);
    }
    if (updater->average_window > 0) {
        record.window_sum = device_take_zeros(device, parameter->rows, parameter->columns);
        record.previous_window_sum = device_take_zeros(device, parameter->rows, parameter->columns);
    }
    if (parameter->is_sparse)
        record.row_batches = g_new0(int64_t, parameter->rows);
    return record;
}

Updater *updater_new(Machine *machine, json_t *optimizer, GError **error)
{
    size_t method = 0;
    while (method < G_N_ELEMENTS(methods) &&
           g_strcmp0(methods[method].name, json_get_text(optimizer, "method")) != 0)
        method++;
    if (method == G_N_ELEMENTS(methods)) {
        error_set(error, ERROR_INVALID, "the config names no optimizer; call settings(batch_size=...) in it");
        return NULL;
    }
    Schedule schedule;
    if (!schedule_read(optimizer, &schedule, error))
        return NULL;
    Updater *updater = g_new(Updater, 1);
    *updater = (Updater){
        .machine = machine,
        .description = json_incref(optimizer),
        .schedule = schedule,
        .common = {.method = (Method)method,
                   .momentum = description_number(optimizer, "beta1"),
                   .rho = description_number(optimizer, is_adam((Method)method) ? "beta2" : "rho"),
                   .epsilon = description_number(optimizer, "epsilon")},
        .average_window = description_number(optimizer, "average_window"),
        .longest_window = json_get_number(optimizer, "max_average_window"),
        .records = g_new0(Record, machine->model->parameter_count),
    };
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        if (!machine->model->parameters[index].is_static)
            updater->records[index] = record_new(updater, &machine->model->parameters[index]);
    }
    return updater;
}

void updater_free(Updater *updater)
{
    if (!updater)
        return;
    updater_restore(updater);
    g_autoptr(GArray) matrices = updater_matrices(updater);
    for (size_t index = 0; index < matrices->len; index++)
        device_give_back(updater->machine->device, &g_array_index(matrices, Matrix, index));
    for (size_t index = 0; index < updater->machine->model->parameter_count; index++)
        g_free(updater->records[index].row_batches);
    json_decref(updater->description);
    g_free(updater->records);
    g_free(updater);
}

void updater_begin_batch(Updater *updater, int64_t samples, int64_t pass)
{
    updater->counts.batches++;
    updater->counts.samples += samples;
    updater->counts.pass = pass;
}

/* With L1, and for rows that are updated now and then, the penalties follow the step. */
static Update update_for(const Updater *updater, const Parameter *parameter)
{
    const UpdaterCounts *counts = &updater->counts;
    Update update = updater->common;
    update.rate = schedule_rate(&updater->schedule, counts->samples, counts->pass) * parameter->learning_rate;
    update.clipping = parameter->clipping;
    update.is_first = counts->batches == 1;
    update.l1 = parameter->l1;
    if (parameter->l1 > 0 || parameter->is_sparse)
        update.l2 = parameter->l2;
    else
        update.decay = parameter->l2;
    if (!is_adam(update.method)) {
        update.momentum = parameter->momentum;
        return update;
    }
    double squares = update.method == METHOD_ADAM ? sqrt(1 - pow(update.rho, (double)counts->batches)) : 1;
    update.correction = squares / (1 - pow(update.momentum, (double)counts->batches));
    return update;
}

/* Without the gradient. */
static UpdateOperands operands_for(const Updater *updater, const Parameter *parameter, int64_t first,
                                   int64_t count)
{
    UpdateOperands operands = {.value =
                                   matrix_part(updater->machine->weights[parameter->index], first, 1, count)};
    for (size_t index = 0; index < STATE_COUNT; index++)
        operands.state[index] = matrix_part(updater->records[parameter->index].state[index], first, 1, count);
    return operands;
}

static void update_numbers(Updater *updater, Device *device, const Parameter *parameter, const Update *update,
                           int64_t first, int64_t count)
{
    UpdateOperands operands = operands_for(updater, parameter, first, count);
    operands.gradient = machine_merge_gradient(updater->machine, device, parameter, first, count);
    RUN(device, update, update, &operands);
}

/* Rows of a sparse parameter that are to be updated together. */
typedef struct DueRows {
    GArray *rows;
    GArray *elapsed;
} DueRows;

static DueRows due_rows_new(void)
{
    return (DueRows){g_array_new(FALSE, FALSE, sizeof(int32_t)), g_array_new(FALSE, FALSE, sizeof(float))};
}

/* Passes over a row that is up to date. */
static void add_due_row(Updater *updater, const Parameter *parameter, DueRows due, int32_t row)
{
    int64_t *last = &updater->records[parameter->index].row_batches[row];
    float elapsed = (float)(updater->counts.batches - MAX(*last, updater->counts.caught_up));
    if (elapsed == 0)
        return;
    *last = updater->counts.batches;
    g_array_append_val(due.rows, row);
    g_array_append_val(due.elapsed, elapsed);
}

/* Frees `due`. */
static void update_due_rows(Updater *updater, Device *device, const Parameter *parameter, Update update,
                            DueRows due)
{
    Machine *machine = updater->machine;
    UpdatedRows rows = {due.rows->len, (const int32_t *)due.rows->data, (const float *)due.elapsed->data};
    UpdateOperands operands = {.value = machine->weights[parameter->index]};
    if (!update.only_penalizes)
        operands.gradient = machine_merge_gradient_rows(machine, device, parameter, rows.rows, rows.count);
    for (size_t index = 0; index < STATE_COUNT; index++)
        operands.state[index] = updater->records[parameter->index].state[index];
    RUN(device, update_rows, &update, &operands, rows);
    machine_note_rows(machine, parameter, rows.rows, rows.count);
    g_array_unref(due.rows);
    g_array_unref(due.elapsed);
}

static void update_sparse_share(Updater *updater, const Parameter *parameter, size_t worker)
{
    Machine *machine = updater->machine;
    size_t workers = machine->options.threads;
    DueRows due = due_rows_new();
    for (size_t network = 0; network < workers; network++) {
        const Gradient *gradient = &machine->networks[network]->gradients[parameter->index];
        int64_t count = gradient->is_everywhere ? parameter->rows : gradient->rows->len;
        for (int32_t index = 0; index < count; index++) {
            int32_t row = gradient->is_everywhere ? index : g_array_index(gradient->rows, int32_t, index);
            if ((size_t)row % workers == worker)
                add_due_row(updater, parameter, due, row);
        }
    }
    update_due_rows(updater, machine->networks[worker]->device, parameter, update_for(updater, parameter),
                    due);
}

static void update_dense_share(Updater *updater, const Parameter *parameter, size_t worker)
{
    Machine *machine = updater->machine;
    Update update = update_for(updater, parameter);
    int64_t size = parameter_size(parameter);
    int64_t step = machine->options.device->update_chunk;
    int64_t chunks = (size + step - 1) / step;
    int64_t workers = (int64_t)machine->options.threads;
    /* Parameters of one chunk fall to the workers in turn. */
    int64_t share = (int64_t)(worker + parameter->index) % workers;
    int64_t end = chunks * (share + 1) / workers;
    for (int64_t chunk = chunks * share / workers; chunk < end; chunk++)
        update_numbers(updater, machine->networks[worker]->device, parameter, &update, chunk * step,
                       MIN(step, size - chunk * step));
    machine_note_change(machine, parameter);
}

static bool is_chosen(const Updater *updater, const Parameter *parameter)
{
    return !parameter->is_static && (!updater->only || updater->only == parameter);
}

static void update_share(void *context, size_t worker)
{
    Updater *updater = context;
    const Model *model = updater->machine->model;
    for (size_t index = 0; index < model->parameter_count; index++) {
        const Parameter *parameter = &model->parameters[index];
        if (is_chosen(updater, parameter))
            (parameter->is_sparse ? update_sparse_share : update_dense_share)(updater, parameter, worker);
    }
}

void updater_update(Updater *updater, const Parameter *parameter)
{
    Machine *machine = updater->machine;
    updater->only = parameter;
    workers_run(machine->workers, update_share, updater);
    for (size_t network = 0; network < machine->options.threads; network++) {
        for (size_t index = 0; index < machine->model->parameter_count; index++) {
            Gradient *gradient = &machine->networks[network]->gradients[index];
            if (gradient->rows && is_chosen(updater, &machine->model->parameters[index])) {
                g_array_set_size(gradient->rows, 0);
                gradient->is_everywhere = false;
            }
        }
    }
}

typedef struct Application {
    Device *device;
    Update update;
    UpdateOperands operands;
} Application;

static void apply(void *context, size_t worker)
{
    Application *application = context;
    if (worker == 0)
        RUN(application->device, update, &application->update, &application->operands);
}

void updater_apply(Updater *updater, const Parameter *parameter, int64_t first, Matrix gradient)
{
    Application application = {updater->machine->device, update_for(updater, parameter),
                               operands_for(updater, parameter, first, gradient.columns)};
    application.operands.gradient = gradient;
    workers_run(updater->machine->workers, apply, &application);
}

static bool window_is_full(const Updater *updater)
{
    double window = (double)updater->counts.window;
    double longest = (double)updater->longest_window;
    return window >= MIN(SHORTEST_WINDOW, longest) &&
           window >= MIN(longest, updater->average_window * (double)updater->counts.batches);
}

void updater_end_batch(Updater *updater)
{
    if (updater->average_window <= 0)
        return;
    Machine *machine = updater->machine;
    updater->counts.window++;
    bool closes = window_is_full(updater);
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        Record *record = &updater->records[index];
        if (record->window_sum.data)
            device_copy(machine->device, onto(record->window_sum), machine->weights[index]);
        if (record->window_sum.data && closes) {
            device_copy(machine->device, into(record->previous_window_sum), record->window_sum);
            RUN(machine->device, fill, record->window_sum, 0);
        }
    }
    if (closes) {
        updater->counts.previous_window = updater->counts.window;
        updater->counts.window = 0;
    }
}

void updater_catch_up(Updater *updater)
{
    const Model *model = updater->machine->model;
    for (size_t index = 0; index < model->parameter_count; index++) {
        const Parameter *parameter = &model->parameters[index];
        if (!updater->records[index].row_batches || (parameter->l1 == 0 && parameter->l2 == 0))
            continue;
        Update update = update_for(updater, parameter);
        update.only_penalizes = true;
        DueRows due = due_rows_new();
        for (int32_t row = 0; row < parameter->rows; row++)
            add_due_row(updater, parameter, due, row);
        update_due_rows(updater, updater->machine->device, parameter, update, due);
    }
    updater->counts.caught_up = updater->counts.batches;
}

void updater_apply_average(Updater *updater)
{
    Machine *machine = updater->machine;
    int64_t count = updater->counts.window + updater->counts.previous_window;
    for (size_t index = 0; count > 0 && index < machine->model->parameter_count; index++) {
        Record *record = &updater->records[index];
        Matrix weight = machine->weights[index];
        if (!record->window_sum.data || record->backup.data)
            continue;
        record->backup = device_take(machine->device, weight.rows, weight.columns);
        device_copy(machine->device, into(record->backup), weight);
        RUN(machine->device, combine, into(weight), 1 / (float)count, record->window_sum, NO_MATRIX);
        RUN(machine->device, combine, onto(weight), 1 / (float)count, record->previous_window_sum, NO_MATRIX);
        machine_note_change(machine, &machine->model->parameters[index]);
    }
}

void updater_restore(Updater *updater)
{
    Machine *machine = updater->machine;
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        Matrix *backup = &updater->records[index].backup;
        if (!backup->data)
            continue;
        device_copy(machine->device, into(machine->weights[index]), *backup);
        machine_note_change(machine, &machine->model->parameters[index]);
        device_give_back(machine->device, backup);
    }
}

UpdaterCounts *updater_counts(Updater *updater)
{
    return &updater->counts;
}

Matrix updater_matrix(const Updater *updater, const Parameter *parameter, size_t index)
{
    const Record *record = &updater->records[parameter->index];
    if (index < STATE_COUNT)
        return record->state[index];
    return index == STATE_COUNT ? record->window_sum : record->previous_window_sum;
}

GArray *updater_matrices(const Updater *updater)
{
    const Model *model = updater->machine->model;
    GArray *matrices = g_array_new(FALSE, FALSE, sizeof(Matrix));
    for (size_t parameter = 0; parameter < model->parameter_count; parameter++) {
        for (size_t index = 0; index < UPDATER_MATRICES; index++) {
            Matrix matrix = updater_matrix(updater, &model->parameters[parameter], index);
            if (matrix.data)
                g_array_append_val(matrices, matrix);
        }
    }
    return matrices;
}
