/* Why a job does not start, for its user. */
#pragma once

#include "queue/places.h"

/* For a need that no place could hold. */
char *explain_misfit(const GPtrArray *pools, Need need);
/* For one that this place could hold, but has no room for. */
char *explain_shortage(const Place *place, Need need);
