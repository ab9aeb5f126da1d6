#include "store/audit_table.h"

json_t *audit_table_add(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) added = database_query_row(
        database,
        "INSERT INTO audit (owner, number, time, acted_for, address, token, action, status, job, detail)"
        " VALUES (:owner, (SELECT COALESCE(MAX(number), 0) + 1 FROM audit WHERE owner = :owner),"
        "    :time, :acted_for, :address, :token, :action, :status, :job, :detail) RETURNING owner, number",
        arguments, error);
    if (!added)
        return NULL;
    json_object_set_new(added, "limit", json_integer(AUDIT_ENTRY_LIMIT));
    return database_run(database, "DELETE FROM audit WHERE owner = :owner AND number <= :number - :limit",
                        added, error)
               ? json_null()
               : NULL;
}

json_t *audit_table_list(Database *database, const json_t *arguments, GError **error)
{
    if (!json_object_get(arguments, "user"))
        return database_query(database,
                              "SELECT * FROM audit WHERE id < :before ORDER BY id DESC LIMIT :limit",
                              arguments, error);
    return database_query(
        database,
        "SELECT * FROM (SELECT * FROM audit WHERE owner = :user AND id < :before ORDER BY number DESC LIMIT :limit)"
        " UNION SELECT * FROM (SELECT * FROM audit WHERE acted_for = :user AND id < :before ORDER BY id DESC LIMIT :limit)"
        " ORDER BY id DESC LIMIT :limit",
        arguments, error);
}
