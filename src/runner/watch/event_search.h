/* Looks for TensorBoard's event files below some folders, at a bounded cost.
 *
 * Folders that have changed come first, then the shallow ones, and no folder gets more than half of the steps
 * that are left. Reading a name is one step, and asking about a file ten. */
#pragma once

#include <sys/stat.h>

#include "wire/buffer.h"

typedef struct EventSearch {
    Bytes plan;          /* names the folders */
    const char *workdir; /* and this is one more */
    int64_t since;       /* seconds since 1970; older files are of no interest */
    int64_t steps;
    /* `is_private` if the file is below a PLAN_PRIVATE_FOLDER. */
    void (*found)(void *context, const char *path, const struct stat *status, bool is_private);
    void *context;
} EventSearch;

void event_search_run(const EventSearch *search);
