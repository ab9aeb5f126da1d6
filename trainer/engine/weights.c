#include "engine/weights.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Numbers pass between the host and a device this many at a time. */
    BLOCK = 1 << 14,
};

typedef struct FileHeader {
    int32_t version;
    uint32_t number_size;
    uint64_t count;
} FileHeader;

static Matrix block_at(Matrix matrix, int64_t first)
{
    return matrix_part(matrix, first, 1, MIN(BLOCK, matrix_count(matrix) - first));
}

/* A parameter's numbers depend on its name, and not on what else the model has. */
static void initialize(Machine *machine, const Parameter *parameter, size_t worker, size_t workers)
{
    Device *device = machine->networks[worker]->device;
    Matrix weight = machine->weights[parameter->index];
    Random source = random_for(machine->options.seed, RANDOM_INITIAL_VALUES, g_str_hash(parameter->name));
    float numbers[BLOCK] = {0};
    for (int64_t first = (int64_t)worker * BLOCK; first < matrix_count(weight);
         first += (int64_t)workers * BLOCK) {
        Matrix block = block_at(weight, first);
        Random random = random_branch(source, first);
        if (parameter->spread > 0)
            (parameter->is_uniform ? random_fill_uniform : random_fill_normal)(&random, numbers,
                                                                               block.columns);
        for (int64_t index = 0; index < block.columns; index++)
            numbers[index] = (float)parameter->center + (float)parameter->spread * numbers[index];
        RUN(device, upload, block, numbers);
    }
}

static void initialize_share(void *context, size_t worker)
{
    Machine *machine = context;
    for (size_t index = 0; index < machine->model->parameter_count; index++)
        initialize(machine, &machine->model->parameters[index], worker, machine->options.threads);
}

void weights_initialize(Machine *machine)
{
    workers_run(machine->workers, initialize_share, machine);
    machine_note_change(machine, NULL);
}

void matrix_write(Device *device, Matrix matrix, FILE *file)
{
    float numbers[BLOCK];
    for (int64_t first = 0; first < matrix_count(matrix) && !ferror(file); first += BLOCK) {
        Matrix block = block_at(matrix, first);
        RUN(device, download, numbers, block);
        fwrite(numbers, sizeof(float), block.columns, file);
    }
}

void matrix_read(Device *device, Matrix matrix, FILE *file)
{
    float numbers[BLOCK];
    for (int64_t first = 0; first < matrix_count(matrix); first += BLOCK) {
        Matrix block = block_at(matrix, first);
        if (fread(numbers, sizeof(float), block.columns, file) != (size_t)block.columns)
            return;
        RUN(device, upload, block, numbers);
    }
}

bool file_finish(FILE *file, const char *path, GError **error)
{
    if (ferror(file) || fflush(file) != 0 || fdatasync(fileno(file)) < 0)
        return error_set_errno(error, errno, "write %s", path);
    return true;
}

static bool check_header(FILE *file, const Parameter *parameter, const char *path, GError **error)
{
    FileHeader header;
    struct stat status;
    if (fstat(fileno(file), &status) < 0)
        return error_set_errno(error, errno, "read %s", path);
    bool has_header = fread(&header, sizeof header, 1, file) == 1;
    if (has_header && (header.version != 0 || header.number_size != sizeof(float)))
        return error_set(error, ERROR_INVALID, "%s is not a parameter file of version 0 with 4-byte values",
                         path);
    if (has_header && header.count != (uint64_t)parameter_size(parameter))
        return error_set(error, ERROR_INVALID,
                         "%s has %" PRIu64 " values, but the config gives that parameter %" PRId64
                         " (%" PRId64 " x %" PRId64 "); use the config that it was trained with",
                         path, header.count, parameter_size(parameter), parameter->rows, parameter->columns);
    int64_t size = (int64_t)(sizeof header + parameter_size(parameter) * sizeof(float));
    if (status.st_size != size)
        return error_set(error, ERROR_INVALID, "%s is %s: it has %" PRId64 " bytes, and should have %" PRId64,
                         path, status.st_size < size ? "truncated" : "too long", (int64_t)status.st_size,
                         size);
    return true;
}

static bool is_finite(Machine *machine, const Parameter *parameter)
{
    return isfinite(RUN(machine->device, summarize, machine->weights[parameter->index]).sum);
}

bool weight_load(Machine *machine, const Parameter *parameter, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "rbe");
    if (!file)
        return error_set_errno(error, errno, "read %s", path);
    if (!check_header(file, parameter, path, error))
        return false;
    matrix_read(machine->device, machine->weights[parameter->index], file);
    machine_note_change(machine, parameter);
    if (ferror(file) || feof(file))
        return error_set_errno(error, feof(file) ? ENODATA : errno, "read %s", path);
    return is_finite(machine, parameter) ||
           error_set(error, ERROR_INVALID, "%s holds a NaN or an infinity", path);
}

bool weights_load(Machine *machine, const char *folder, MissingFiles missing, GError **error)
{
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_NOT_FOUND,
                         "%s is not a folder of parameters, such as output/pass-00009", folder);
    machine_note_change(machine, NULL);
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        const Parameter *parameter = &machine->model->parameters[index];
        g_autofree char *path = g_build_filename(folder, parameter->name, NULL);
        if (access(path, F_OK) == 0 || errno != ENOENT) {
            if (!weight_load(machine, parameter, path, error))
                return false;
        } else if (missing == MISSING_RANDOM) {
            initialize(machine, parameter, 0, 1);
        } else if (missing == MISSING_ZERO) {
            RUN(machine->device, fill, machine->weights[index], 0);
        } else {
            return error_set(error, ERROR_NOT_FOUND,
                             "%s is missing; --load_missing_parameter_strategy=rand or zero does without it",
                             path);
        }
    }
    return true;
}

bool weight_save(Machine *machine, const Parameter *parameter, const char *path, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "wbe");
    if (!file)
        return error_set_errno(error, errno, "write %s", path);
    FileHeader header = {0, sizeof(float), parameter_size(parameter)};
    fwrite(&header, sizeof header, 1, file);
    matrix_write(machine->device, machine->weights[parameter->index], file);
    return file_finish(file, path, error);
}

bool weights_check(Machine *machine, GError **error)
{
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        const Parameter *parameter = &machine->model->parameters[index];
        if (!is_finite(machine, parameter))
            return error_set(error, ERROR_FAILED,
                             "parameter '%s' holds a NaN or an infinity; lower learning_rate (gradients are "
                             "summed over the batch), or set gradient_clipping_threshold",
                             parameter->name);
    }
    return true;
}
