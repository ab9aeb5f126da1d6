/* Finds a loss that is no finite number in a job's output. Pure. */
#pragma once

#include "wire/buffer.h"

/* The words that say so, such as `loss=nan` or `"train/loss": Infinity`; no bytes if there are none.
 * `is_cut` says that the output may begin in the middle of a line. */
Bytes find_bad_loss(Bytes output, bool is_cut);
