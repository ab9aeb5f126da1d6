/* Whether a partition's nodes could ever hold a job. It errs towards yes: Slurm has more rules than sinfo
 * shows, and applies them when it gets the job. No I/O. */
#pragma once

#include "cloud/slurm/partitions.h"

/* NULL if they could; else why not, to be freed: "a task asks for 9 GPUs, and no node has more than 2". */
char *fit_explain(const Partition *partition, const CloudConfig *config, const RoleList *roles);
/* The value that the job or its cloud gives to one of sbatch's options, such as "--nodes"; "" for an option
 * with none; NULL if it is not given. */
const char *fit_option(const CloudConfig *config, const JobSpec *spec, const char *name);
