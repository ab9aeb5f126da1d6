/* Why a job does not start, for its user. */
#pragma once

#include "queue/pools.h"

/* For a need that the pools could not hold if they were empty. */
char *explain_misfit(const Pools *pools, Need need);
/* For one that they could hold, but have no room for. */
char *explain_shortage(const Pools *pools, Need need);
