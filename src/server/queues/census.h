/* Asks clouds for their nodes, and adds what the server knows of them as the caller may see it. */
#pragma once

#include "server/call.h"

/* `census` is borrowed, and has for each cloud's name {nodes, trouble}. A cloud that does not tell its nodes
 * has `is_partial`, and those of which the server has heard. */
typedef void (*CensusCallback)(Call *call, json_t *census);

/* Of the cloud with that name, or with NULL of all on which the caller may run jobs. */
void census_take(Call *call, const char *cloud, CensusCallback done);
/* Of the clouds of the caller's queues. */
void census_take_for_queues(Call *call, CensusCallback done);
