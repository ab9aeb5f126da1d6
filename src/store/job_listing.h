/* Lists of a user's jobs. A page's ids come from indexes, and only its own rows are read. */
#pragma once

#include "store/database.h"

enum {
    /* Of a state with more unfinished jobs than this, an abridged list has so many at each end. */
    JOB_LISTING_CROWD = 100,
    JOB_LISTING_ENDS = 5,
};

/* A StoreFunction. {owner, before, ended, states, frameworks, brief, abridged} -> {jobs: [{job}], omitted,
 * next, has_older}
 *
 * The jobs are a page of those in `states` with ids below `before`, newest first, and at most `ended` of them
 * have ended. They are in one of `frameworks`, where 0 gives the frameworks themselves; without any, they are
 * all jobs but trials and frameworks, and may be `abridged`. `omitted` then has a count for each crowded
 * state. `next` is the following page's `before`, if there is one, and `has_older` says that an ended job was
 * left out.
 *
 * A `brief` row has the members that a table shows, and a `job` only if that has an upload or is being
 * deleted. */
json_t *job_listing_page(Database *database, const json_t *arguments, GError **error);
