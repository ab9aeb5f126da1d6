/* Slurm's list of the user's jobs. One squeue serves all who wait for it, at most once in the cloud's
 * `poll_interval`, and there is none while nobody waits. */
#pragma once

#include "cloud/slurm/cluster.h"

/* The texts are printable. */
typedef struct SlurmJob {
    char *id;
    char *state;
    char *reason;
    char *partition;
    int64_t expected_start; /* seconds since 1970, or 0 */
    bool has_twin;          /* it was submitted twice, and the other has not ended either */
} SlurmJob;

Squeue *squeue_new(Cloud *cloud);
void squeue_free(Squeue *squeue);

/* Calls back after the next squeue that begins. The error is ERROR_UNREACHABLE, or ERROR_NOT_FOUND if there
 * is no such program. */
void squeue_await(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data);
/* The task as of the last squeue that worked, valid until the next; NULL if it was not listed. */
const SlurmJob *squeue_find(const Placement *placement);
/* Why the last squeue failed, or NULL. */
const char *squeue_trouble(Cloud *cloud);

/* Asks about one task now, for when sbatch has left its fate open. `found` may be NULL. */
typedef void (*LookupCallback)(void *data, const SlurmJob *found, const GError *error);
void squeue_look_up(const Placement *placement, Lifetime *lifetime, LookupCallback done, void *data);
