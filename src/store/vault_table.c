#include "store/vault_table.h"

#include <string.h>

#include "base/files.h"

json_t *vault_table_load(Database *database, const json_t *arguments, GError **error)
{
    return database_query(database, "SELECT owner, kind, name, sealed, updated_at FROM vault", arguments,
                          error);
}

/* One that has been restored since the server started may be the only copy. */
static bool save_key(const char *path, const char *key, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) present = file_read(path, strlen(key), &failure);
    if (error_is(failure, ERROR_NOT_FOUND) || (present && g_str_equal(present->str, key)))
        return file_replace(path, key, strlen(key), error);
    return error_set(error, ERROR_CONFLICT,
                     "%s was missing when the server started; restart the server to use it", path);
}

json_t *vault_table_save(Database *database, const json_t *row, GError **error)
{
    const char *key = json_get_text(row, "new_key");
    if (key && !save_key(json_get_text(row, "key_path"), key, error))
        return NULL;
    return database_query(
        database,
        json_get_text(row, "sealed")
            ? "INSERT OR REPLACE INTO vault VALUES (:owner, :kind, :name, :sealed, :updated_at)"
            : "DELETE FROM vault WHERE owner = :owner AND kind = :kind AND name = :name",
        row, error);
}
