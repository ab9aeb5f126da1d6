#include "store/disk_table.h"

#include "store/job_table.h"

#define PAGE_OF_JOBS " AND id > :after ORDER BY id LIMIT 500"
G_STATIC_ASSERT(DISK_TABLE_PAGE == 500);

json_t *disk_table_load(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "SELECT owner, quota, measured_at, parts AS parts_json FROM disks",
                          arguments, error);
}

json_t *disk_table_save_quota(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(database,
                              "INSERT INTO disks (owner, quota) VALUES (:owner, :quota)"
                              " ON CONFLICT DO UPDATE SET quota = :quota RETURNING owner, quota",
                              arguments, error);
}

json_t *disk_table_save_use(Database *database, const json_t *arguments, GError **error)
{
    return database_query(
        database,
        "INSERT INTO disks (owner, measured_at, parts) VALUES (:owner, :measured_at, :parts)"
        " ON CONFLICT DO UPDATE SET measured_at = :measured_at, parts = :parts",
        arguments, error);
}

json_t *disk_table_password(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(database, "SELECT password FROM disks WHERE owner = :owner", arguments, error);
}

json_t *disk_table_save_password(Database *database, const json_t *arguments, GError **error)
{
    return database_query_row(database,
                              "INSERT INTO disks (owner, password) VALUES (:owner, :password)"
                              " ON CONFLICT DO UPDATE SET password = :password RETURNING owner",
                              arguments, error);
}

json_t *disk_table_job_folders(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database,
                          "SELECT id, json_extract(folded, '$.folder') AS folder FROM jobs NOT INDEXED"
                          " WHERE owner = :owner" PAGE_OF_JOBS,
                          arguments, error);
}

json_t *disk_table_job_times(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database,
                          "SELECT id, json_extract(folded, '$.submitted_at') AS submitted_at,"
                          " json_extract(folded, '$.ended_at') AS ended_at FROM jobs NOT INDEXED"
                          " WHERE sweep IS NULL AND NOT deleting" PAGE_OF_JOBS,
                          arguments, error);
}

json_t *disk_table_unneeded_jobs(Database *database, const json_t *arguments, GError **error)
{
    g_autoptr(json_t) unneeded = database_query_row(
        database,
        "SELECT json_group_array(value) AS ids_json FROM json_each(:ids) WHERE value NOT IN"
        " (SELECT ifnull(sweep, id) FROM jobs WHERE id IN (SELECT id FROM uploads UNION"
        "  SELECT earlier.value FROM (SELECT folded FROM " LIVE_JOBS " AND " JOB_IS_UNFINISHED
        "  AND instr(folded, '\"after\":')), json_each(folded, '$.after') AS earlier))",
        arguments, error);
    return unneeded ? job_table_pick(database, unneeded, error) : NULL;
}
