/* A progress bar on stderr. It appears only on a terminal, and only once the work has taken a moment. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as all zeros. */
typedef struct Progress {
    int64_t next_draw;
    bool visible;
} Progress;

/* `done` and `total` are bytes. If `total` is 0, for unknown, `done` counts files. Cheap to call often. */
void progress_update(Progress *progress, const char *label, int64_t done, int64_t total);
/* The same, but `done` is always bytes. */
void progress_update_bytes(Progress *progress, const char *label, int64_t done, int64_t total);
/* Erases the bar; a later update draws it again. */
void progress_clear(Progress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Progress, progress_clear)
