/* The functions of libstoker-engine, which py_paddle/_engine.py calls through ctypes. Those that can fail
 * return NULL, or else a message that lasts until the next call on that engine. */
#pragma once

#include "model/batch.h"

#define EXPORT __attribute__((visibility("default")))

typedef struct Engine Engine;

/* The shape of a layer's output for the whole batch. */
typedef struct OutputShape {
    int64_t forms; /* of Form, with sparse rows as numbers */
    int64_t rows;
    int64_t width;
    int64_t sequences; /* -1 if it is none */
} OutputShape;

EXPORT Engine *engine_new(void);
EXPORT void engine_free(Engine *engine);
/* A `first_gpu` of -1 is the CPU. */
EXPORT const char *engine_open(Engine *engine, const char *description, int64_t threads, int64_t first_gpu,
                               int64_t seed, bool learns);
/* Waits for the GPUs, whose drivers may crash if the process ends while they are at work. */
EXPORT void engine_finish(Engine *engine);

EXPORT void engine_randomize(Engine *engine);
EXPORT const char *engine_load(Engine *engine, const char *folder);
EXPORT const char *engine_load_parameter(Engine *engine, int64_t index, const char *path);
EXPORT const char *engine_save_parameter(Engine *engine, int64_t index, const char *path);
/* Both stay where they are, and on the CPU are in the host's memory. The gradient may be NULL. */
EXPORT float *engine_weight(Engine *engine, int64_t index);
EXPORT float *engine_gradient(Engine *engine, int64_t index);
/* Copies of either, wherever it is. */
EXPORT void engine_read(Engine *engine, int64_t index, bool of_gradient, float *numbers);
EXPORT void engine_write(Engine *engine, int64_t index, bool of_gradient, const float *numbers);

/* The caller has checked the batch's shape, and keeps it until the next forward pass. */
EXPORT const char *engine_forward(Engine *engine, const Batch *batch, bool is_training);
EXPORT void engine_backward(Engine *engine);
EXPORT void engine_output_shape(Engine *engine, int64_t layer, OutputShape *ret_shape);
/* Fills each array that is not NULL. */
EXPORT void engine_output(Engine *engine, int64_t layer, float *numbers, int32_t *ids, int32_t *starts);
/* The totals of the last forward pass. */
EXPORT const double *engine_totals(Engine *engine, int64_t *ret_count);
/* A JSON object of the figures that these totals make. */
EXPORT const char *engine_figures(Engine *engine, const double *totals);

EXPORT const char *engine_start_updater(Engine *engine, const char *optimizer);
EXPORT void engine_begin_batch(Engine *engine, int64_t samples, int64_t pass);
EXPORT void engine_update(Engine *engine, int64_t index);
EXPORT void engine_end_batch(Engine *engine);
EXPORT void engine_catch_up(Engine *engine);
EXPORT void engine_use_average(Engine *engine, bool uses);
