/* Trying out on a site what its jobs will need, for `doctor`. */
#pragma once

#include "cloud/cloud.h"

/* Sets members of `results` (docs/api.md) as their answers come, and then calls back from the loop. */
void checkup_begin(Site *site, json_t *results, Lifetime *lifetime, Callback done, void *data);
