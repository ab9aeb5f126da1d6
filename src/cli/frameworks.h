/* Frameworks as the API gives them, and the statuses by which opus knows them and their jobs. */
#pragma once

#include "cli/jobs.h"

/* -f ID, for the commands that list jobs. */
extern const Option framework_filter_options[];
/* The -f flags as the end of a query: "&framework=1&framework=4", or "". */
char *framework_filter(Call *call, GError **error);

/* The frameworks that the words name. A word that names none is reported, and fails the call. */
json_t *frameworks_choose(Call *call, GError **error);

/* Gives a job's status, or NULL to leave it out. */
typedef const char *(*StatusOf)(const json_t *job);

/* -s STATUS, for jobs_with_status(). */
extern const Option status_options[];
/* All jobs of the list with this query, each with a `status`, less those that the -s flags do not name.
 * `statuses` has all that there are, with spaces between them. */
json_t *jobs_with_status(Call *call, const char *query, StatusOf status_of, const char *statuses,
                         GError **error);
/* Whether the text is among the values of this flag, in any case, or the flag is absent. */
bool flag_admits(const Arguments *arguments, const char *flag, const char *text);
