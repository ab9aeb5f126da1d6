#include "store/job_counts.h"

json_t *job_counts_by_state(Database *database, const json_t *arguments G_GNUC_UNUSED, GError **error)
{
    return database_query(database, "SELECT state, count(*) AS count FROM jobs GROUP BY state", NULL, error);
}
