/* Copies files and folders that may be changing meanwhile. It blocks. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct CopyTotals {
    int64_t files;
    int64_t size;
} CopyTotals;

/* Whether to copy what is this many levels below the top. */
typedef bool (*CopyFilter)(const char *name, int depth);

/* Passes over what is missing, what `target` has already, and below the top all that is neither a file nor a
 * folder. A file appears only once it is whole, and nothing is synced. `is_wanted` may be NULL. */
bool tree_copy(const char *source, const char *target, CopyFilter is_wanted, CopyTotals *totals,
               GError **error);
/* Syncs all that has been written to the file system which holds the folder. */
bool tree_sync(const char *folder, GError **error);
