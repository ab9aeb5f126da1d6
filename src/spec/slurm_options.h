/* The `slurm` section, which clouds and jobs both have, and Slurm's way of writing times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each is NULL if unset. */
typedef struct SlurmOptions {
    char *partition;
    char *account;
    char *qos;
    char *constraint;
    char *exclude;
    char *gpu_type;
    char **options; /* for sbatch, each "--name" or "--name=value" */
} SlurmOptions;

/* Those that are set, for a message; to be freed. */
char *slurm_options_describe(const SlurmOptions *options);
/* Why a user cannot give sbatch's long option with this name; NULL if they can. */
const char *slurm_option_obstacle(const char *name);
/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S; 0 for "infinite" and "unlimited". */
bool slurm_time_parse(const char *text, int64_t *ret_milliseconds);
