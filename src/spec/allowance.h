/* A cloud's `allow` section: what a team's users may ask for there. */
#pragma once

#include "spec/job_spec.h"

typedef struct Allowance {
    int64_t host_jobs; /* 0 or 1: jobs without an image; by default they are allowed */
    char **mounts;     /* each "SOURCE", or "SOURCE:ro" */
    char **images;     /* patterns; NULL for any image */
    char **options;    /* patterns for "KEY=VALUE" of `slurm` and `kubernetes` */
} Allowance;

extern const Key allowance_keys[];

/* The checks fail with ERROR_FORBIDDEN, and say what is allowed. */

bool allowance_check_image(const Allowance *allowance, const char *image, GError **error);
/* With `is_exact` the source must be a listed one itself, and not something below it, unless a whole claim
 * is listed. */
bool allowance_check_mount(const Allowance *allowance, const char *source, bool read_only, bool is_exact,
                           GError **error);
/* `group` is the partition that follows the cloud's name, or NULL. */
bool allowance_check_options(const Allowance *allowance, const JobSpec *spec, const char *group,
                             GError **error);
