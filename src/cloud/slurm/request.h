/* From a job to its sbatch command. No I/O. */
#pragma once

#include "cloud/cloud.h"

/* In the first task's folder: what Slurm has to say about the job, and a runner that cannot start. */
#define SLURM_OUTPUT_FILE "slurm.out"

/* A job's tasks, as `start_gang` gets them. */
typedef struct Gang {
    const Placement *const *placements;
    const JobSpec *const *specs;
} Gang;

/* NULL for the cluster's default. */
const char *request_partition_of(const CloudConfig *config, const JobSpec *spec, const char *group);
const char *request_partition(Gang gang);
/* `minutes` may be 0 for the partition's default. Free with g_strfreev(). */
char **request_arguments(Gang gang, int64_t minutes);
/* Adds what these tasks of one component (layout.h) ask for, in words that sbatch and srun both take. */
void request_add_component(GPtrArray *arguments, Gang gang, const GPtrArray *tasks);

/* script.c: for sbatch's input; to be freed. */
char *request_script(Gang gang);
