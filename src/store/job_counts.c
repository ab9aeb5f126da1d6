#include "store/job_counts.h"

json_t *job_counts_by_state(Database *database, const json_t *arguments, GError **error)
{
    return database_query(
        database,
        "SELECT state, count(*) AS count FROM jobs WHERE owner = ifnull(:owner, owner) GROUP BY state",
        arguments, error);
}
