#include "store/page_table.h"

#include "store/job_table.h"

json_t *page_table_save(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "INSERT OR REPLACE INTO pages VALUES (:label, :owner, :page)", arguments,
                          error);
}

json_t *page_table_delete(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "DELETE FROM pages WHERE label = :label", arguments, error);
}

json_t *page_table_load(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) rows =
        database_query(database, "SELECT label, owner, body AS page_json FROM pages", arguments, error);
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach(rows, index, row) {
        g_autoptr(json_t) reference = json_pack("{sO sO*}", "owner", json_object_get(row, "owner"), "id",
                                                json_object_get(json_object_get(row, "page"), "job"));
        if (json_object_set_new(row, "found", job_table_find(database, reference, error)) < 0)
            return NULL;
    }
    return g_steal_pointer(&rows);
}
