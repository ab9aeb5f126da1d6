#include "store/image_table.h"

#define COLUMNS "owner, name, reference, size, base, job, created_at, digest, cloud, site, socket"

json_t *image_table_load(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "SELECT " COLUMNS " FROM images ORDER BY id", arguments, error);
}

json_t *image_table_add(Database *database, const json_t *row, GError **error)
{
    return database_query(database,
                          "INSERT INTO images (" COLUMNS ") VALUES (:owner, :name, :reference, :size, :base, "
                          ":job, :created_at, :digest, :cloud, :site, :socket)",
                          row, error);
}

json_t *image_table_delete(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "DELETE FROM images WHERE owner = :owner AND name = :name", arguments,
                          error);
}
