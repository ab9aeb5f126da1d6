/* The time that Slurm is asked for. The runner keeps the timeout itself, so this only has to outlast it. */
#pragma once

#include "cloud/slurm/cluster.h"

/* The longest time that the partition allows, as far as is known; else 0. */
int64_t time_limit_of_partition(Cloud *cloud, const char *partition);

typedef void (*TimeLimitCallback)(void *data, int64_t minutes);

/* The attempt's timeout and grace, rounded up; 0 if it has no timeout. Where the partition (NULL for the
 * default one) allows the timeout but not the grace as well, it is all that the partition allows. May call
 * back at once. */
void time_limit_choose(const Placement *placement, const char *partition, Lifetime *lifetime,
                       TimeLimitCallback done, void *data);
/* What time_limit_choose() gives, by what is known already. */
int64_t time_limit_for(Cloud *cloud, const Job *job, const char *partition);
