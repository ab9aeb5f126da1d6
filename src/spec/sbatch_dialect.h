/* From an sbatch script to a job, for any cloud. */
#pragma once

#include "spec/job_spec.h"
#include "spec/sbatch_script.h"

/* Shell code that may come before a script's own. It defines `srun` where there is none, and does no more. */
extern const char sbatch_srun_stand_in[];

/* Lays the script over the spec, to be run with these arguments, which may be NULL. An option becomes a job's
 * key if there is one for it, else one of `slurm.options`, else a warning of the script's. */
bool sbatch_apply(SbatchScript *script, char *const *arguments, JobSpec *spec, GError **error);
