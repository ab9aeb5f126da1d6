/* JSON objects as Python writes them, with NaN and Infinity, and Python's own dicts. jansson takes neither.
 */
#pragma once

#include "metrics/observation.h"

/* Adds the numbers of the object that starts at `text`; those of a nested one are named "outer/inner".
 * Returns where it ends; or NULL, having added nothing, if it is not whole. `is_log` leaves out pids and the
 * like. */
const char *object_text_read(const char *text, bool is_log, Observation *observation);
