/* Slurm's lists of generic resources, such as "gpu:a100:4(S:0-1),gpu:2(IDX:0,2),nvme:1". */
#pragma once

#include <glib.h>
#include <stdint.h>

/* How many of that name the list has, of that type or, with NULL, of any. */
int64_t gres_count(const char *list, const char *name, const char *type);
/* Adds those types of that name that the array, which frees its texts, lacks. */
void gres_add_types(const char *list, const char *name, GPtrArray *types);
