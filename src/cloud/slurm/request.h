/* From a job to its sbatch command. No I/O. */
#pragma once

#include "cloud/cloud.h"

/* In the task folder: what Slurm has to say about the job, and a runner that cannot start. */
#define SLURM_OUTPUT_FILE "slurm.out"

/* NULL for the cluster's default. */
const char *request_partition(const Placement *placement, const JobSpec *spec);
/* `minutes` may be 0 for the partition's default. Free with g_strfreev(). */
char **request_arguments(const Placement *placement, const JobSpec *spec, int64_t minutes);
/* For sbatch's input. It is constant: whatever varies is among its arguments. */
const char *request_script(const JobSpec *spec);
