/* What Slurm's words mean: its states, its reasons, and what it prints. No I/O. */
#pragma once

#include "job/diagnosis.h"

/* Slurm ended the job, and `text` says why. */
typedef struct SlurmVerdict {
    Ending ending;
    const char *text;
} SlurmVerdict;

/* Also for a state with more words after it, or cut short with a plus sign. */
bool state_is(const char *state, const char *name);
/* False for a state that is not known. */
bool state_is_final(const char *state);

/* By the job's state, which may be NULL, and by what Slurm wrote to its output file; that is all there is
 * once a cluster without accounting has forgotten the job. NULL if neither says that Slurm ended it. */
const SlurmVerdict *verdict_find(const char *state, const char *output);

bool reason_is_given(const char *reason);
/* Whether a job that pends for this reason would do so for ever. */
bool reason_is_hopeless(const char *reason);
/* Whether sbatch may work later, or may have worked in spite of this complaint. */
bool complaint_is_passing(const char *complaint);
/* The id in the output of `sbatch --parsable`, whatever a site's wrapper prints around it; or NULL. */
char *sbatch_find_id(const char *output);
