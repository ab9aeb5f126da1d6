/* A store function (store/store.h), as those of store/job_table.h. */
#pragma once

#include "store/database.h"

/* {owner}, or {} for everybody's -> [{state, count}], for the states that some job is in */
json_t *job_counts_by_state(Database *database, const json_t *arguments, GError **error);
