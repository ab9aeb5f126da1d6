#include "store/vault_table.h"

#include <string.h>

#include "base/files.h"

json_t *vault_table_load(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "SELECT owner, kind, name, sealed, updated_at FROM vault", arguments,
                          error);
}

json_t *vault_table_save(Database *database, const json_t *row, GError **error)
{
    const char *key = json_get_text(row, "new_key");
    if (key && !file_replace(json_get_text(row, "key_path"), key, strlen(key), error))
        return NULL;
    return database_query(
        database,
        json_get_text(row, "sealed")
            ? "INSERT OR REPLACE INTO vault VALUES (:owner, :kind, :name, :sealed, :updated_at)"
            : "DELETE FROM vault WHERE owner = :owner AND kind = :kind AND name = :name",
        row, error);
}
