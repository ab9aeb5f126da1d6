/* Copies of a machine's weights, on each of its GPUs but the first. They follow the originals as they are
 * told of changes, which cross the host once before the next batch. */
#pragma once

#include "model/model.h"

typedef struct Replicas Replicas;

/* One on each of the `count` units after the origin's, which may be none. At first all weights count as
 * changed. */
Replicas *replicas_new(const Model *model, Device *origin, const Matrix *weights, size_t count);
void replicas_free(Replicas *replicas);
/* By the parameter's index. */
const Matrix *replicas_weights(const Replicas *replicas, size_t replica);

/* From any thread. NULL rows are all. */
void replicas_note(Replicas *replicas, const Parameter *parameter, const int32_t *rows, int64_t count);
/* Reads what has changed. Each replica must then be refreshed, which may be done side by side. */
void replicas_collect(Replicas *replicas);
void replicas_refresh(Replicas *replicas, size_t replica);
