#include "store/queue_table.h"

json_t *queue_table_load(Database *database, const json_t *arguments G_GNUC_UNUSED, GError **error)
{
    g_autoptr(json_t) shares =
        database_query(database, "SELECT owner, hours AS hours_json, time FROM shares", NULL, error);
    json_t *nodes = shares ? database_query(database, "SELECT * FROM nodes", NULL, error) : NULL;
    return nodes ? json_pack("{sO so}", "shares", shares, "nodes", nodes) : NULL;
}

json_t *queue_table_add_use(Database *database, const json_t *arguments, GError **error)
{
    if (!database_run(database,
                      "INSERT OR REPLACE INTO uses VALUES (:ended_at, :job, :attempt, :rank, :owner, :queue,"
                      " :started_at, :milligpus, :npus, :millicores)",
                      arguments, error))
        return NULL;
    return database_query(database, "INSERT OR REPLACE INTO shares VALUES (:owner, :hours, :time)", arguments,
                          error);
}

json_t *queue_table_sum_use(Database *database, const json_t *arguments, GError **error)
{
    return database_query(
        database,
        "SELECT owner, total(milligpus * hours) / 1000 AS gpu_hours_json, total(npus * hours) AS npu_hours_json,"
        " total(millicores * hours) / 1000 AS cpu_hours_json"
        " FROM (SELECT *, (min(ended_at, :until) - max(started_at, :since)) / 3.6e9 AS hours FROM uses"
        " WHERE ended_at > :since AND started_at < :until AND owner = ifnull(:owner, owner)"
        " AND queue IS ifnull(:queue, queue)) GROUP BY owner",
        arguments, error);
}

json_t *queue_table_save_node(Database *database, const json_t *arguments, GError **error)
{
    return database_query(
        database,
        "INSERT OR REPLACE INTO nodes VALUES (:cloud, :name, :owner, :drained_at, :drained_by,"
        " :reason, :driver, :cuda)",
        arguments, error);
}
