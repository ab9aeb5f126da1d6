/* Where the kernel's cgroup hierarchies are mounted, and where in them this process is. */
#pragma once

#include "runner/system/cgroup.h"

typedef struct Hierarchy {
    CgroupVersion version; /* CGROUP_NONE, with no paths, if none is mounted */
    char *mount;
    char *own; /* this process's group, as a folder at or below `mount` */
} Hierarchy;

/* The v1 hierarchy that has this controller, or else the v2 one. */
Hierarchy hierarchy_find(const char *controller);
/* This process's group in that same hierarchy, as /proc names it, for the caller to free; NULL if none. */
char *hierarchy_own_group(const char *controller);

/* The contents of one of a group's files, for the caller to free; "" if it cannot be read. */
char *group_read(const char *group, const char *file);
/* True if `word` is in a list that commas, spaces or newlines divide. */
bool list_has_word(const char *list, const char *word);
/* What follows `folder` in `path` ("" or "/..."), or NULL if the path is not at or below it. */
const char *path_below(const char *path, const char *folder);
