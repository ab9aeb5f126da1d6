/* Lets a gang (wire/gang.h) meet across sites that share no folder, by copying its meeting file to each. */
#pragma once

#include "cloud/cloud.h"

/* For a job whose first task has been claimed. It keeps trying until all have the file, or have no more use
 * for it. Safe to repeat, and does nothing for a job on one site. */
void meeting_spread(Cloud *cloud, const Job *job, Lifetime *lifetime);
