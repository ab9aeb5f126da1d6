/* What all cost layers share. Their inputs are the prediction, the label and perhaps a weight for each row.
 */
#pragma once

#include "layers/layer.h"

#define NEED_COST_WEIGHT (NEED_NUMBERS | NEED_OWN_ROWS)

/* Multiplies the output by the weights. */
bool cost_weigh(Frame *frame, const Layer *layer, Value *output, GError **error);
/* Multiplies the output's gradient by the weights and by the layer's scale, which is v1's `coeff`. */
void cost_weigh_backward(Frame *frame, const Layer *layer, Value *output);
