/* How a model's layers use each parameter: when its gradient is whole, and which rows a batch will read. */
#pragma once

#include "model/batch.h"
#include "model/model.h"

typedef struct Usage {
    const Parameter *parameter;
    size_t first_layer; /* of the model's; the backward pass comes to it last */
    bool reads_all;
    GArray *slots; /* of size_t: the inputs of a batch whose ids are its rows */
} Usage;

/* Of Usage, for each parameter, in the order in which the backward pass is through with them. */
GArray *usages_find(const Model *model);
/* Appends the rows that the batch will read, as int32_t and with repeats. Returns false if that may be all.
 */
bool usage_list_rows(const Usage *usage, const Batch *batch, GArray *rows);
