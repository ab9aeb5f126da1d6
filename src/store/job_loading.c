#include "store/job_loading.h"

#include "store/job_table.h"

static json_t *load_keys(Database *database, int64_t last_id, GError **error)
{
    g_autoptr(json_t) range = json_pack("{sI}", "oldest", (json_int_t)last_id - JOB_LOADING_KEYS);
    return database_query(
        database,
        "SELECT owner, request_key, id FROM jobs WHERE id > :oldest AND request_key IS NOT NULL ORDER BY id",
        range, error);
}

json_t *job_loading_begin(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) loaded = database_query_row(
        database,
        "SELECT max(value, ifnull((SELECT max(id) FROM jobs), 0)) AS last_id,"
        " (SELECT json_group_array(id) FROM jobs WHERE NOT (owing OR " JOB_IS_UNFINISHED ") AND id IN"
        "  (SELECT id FROM uploads UNION"
        "   SELECT framework FROM " LIVE_JOBS " AND framework > 0 AND " JOB_IS_UNFINISHED ")) AS ids_json"
        " FROM counters WHERE name = 'deleted_job'",
        arguments, error);
    json_t *keys = loaded ? load_keys(database, json_get_number(loaded, "last_id"), error) : NULL;
    if (!keys)
        return NULL;
    json_object_set_new(loaded, "keys", keys);
    return g_steal_pointer(&loaded);
}

json_t *job_loading_page(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) values = json_pack("{sI si}", "after", (json_int_t)json_get_number(arguments, "after"),
                                         "limit", JOB_LOADING_PAGE);
    return database_query(
        database,
        "SELECT id, name, stored, json_remove(stored, '$.id', '$.name', '$.command', '$.message',"
        " '$.submitted_at', '$.folder', '$.files', '$.files_of', '$.package', '$.workdir', '$.outputs',"
        " '$.after', '$.inputs') AS pattern"
        " FROM (SELECT id, name, iif(state = 'queued' AND resumes IS NULL, folded, NULL) AS stored"
        " FROM " LIVE_JOBS " AND id > :after ORDER BY id LIMIT :limit)",
        values, error);
}
