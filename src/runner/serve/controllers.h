/* Chooses the cgroups in which jobs get theirs, and proves that they can. */
#pragma once

#include "runner/serve/hierarchy.h"

typedef enum Resource {
    RESOURCE_MEMORY,
    RESOURCE_CPU,
    RESOURCE_COUNT,
} Resource;

typedef struct Controller {
    const char *name; /* the kernel's */
    Hierarchy hierarchy;
    char *parent;     /* the folder for jobs' groups, or NULL for sampling */
    Failure obstacle; /* why there is no parent, and what to do about it */
} Controller;

/* `setting` is a group's path from the root of each hierarchy, "none", or NULL for this process's own. */
void controllers_prepare(Controller controllers[RESOURCE_COUNT], const char *setting);
/* Where the groups go, or why there are none. The caller frees it. */
char *controllers_describe(const Controller controllers[RESOURCE_COUNT]);
/* The lowest limit that a job inherits from the groups above it, in bytes or millicores, or INT64_MAX. */
int64_t controllers_find_ceiling(const Controller controllers[RESOURCE_COUNT], Resource resource);
