#include "store/job_counts.h"

json_t *job_counts_by_state(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database,
                          "SELECT state, sum(count) AS count FROM job_counts"
                          " WHERE owner = ifnull(:owner, owner) AND count > 0 GROUP BY state",
                          arguments, error);
}

json_t *job_counts_of_listed(Database *database, const json_t *arguments, GError **error)
{
    return database_query(
        database, "SELECT state, count FROM job_counts WHERE owner = :owner AND is_listed = 1 AND count > 0",
        arguments, error);
}
