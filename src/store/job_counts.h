/* Store functions (store/store.h) that count jobs without reading them. Each gives [{state, count}], for the
 * states that some job is in. */
#pragma once

#include "store/database.h"

/* {owner}, or {} for everybody's */
json_t *job_counts_by_state(Database *database, const json_t *arguments, GError **error);
/* {owner}; without trials and frameworks */
json_t *job_counts_of_listed(Database *database, const json_t *arguments, GError **error);
