/* The hunks of a unified diff, by Myers's algorithm with a bound on its work. No I/O. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "wire/buffer.h"

typedef struct LineCounts {
    int64_t added;
    int64_t removed;
} LineCounts;

/* Appends to `patch`, and takes the steps that it used from `effort`. Where that runs out, or the texts are
 * too unlike, the hunks are still right, but not the shortest. */
LineCounts line_diff(Bytes before_text, Bytes after_text, int64_t *effort, GString *patch);
