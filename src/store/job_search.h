/* Searching a user's jobs, less trials and frameworks. It reads only the index `jobs_listed`, and then the
 * rows of one page. */
#pragma once

#include "store/database.h"

/* What is searched of a stored job, for the column `words`; null if it is not listed. */
json_t *job_search_words(const json_t *job);
/* A text as it would be among those. */
json_t *job_search_text(const char *text);

/* A StoreFunction. {owner, offset, limit, and perhaps text, id, cloud, queue and framework; a member that is
 * true for each state to list, by its name} -> {jobs: [{job}], newest first; counts: [{state, count}] of all
 * states} */
json_t *job_search(Database *database, const json_t *arguments, GError **error);
