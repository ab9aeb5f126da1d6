/* The table of sealed values (server/secrets/vault.h). These are StoreFunctions. */
#pragma once

#include "store/database.h"

/* Every row, with owner, kind, name, sealed and updated_at. */
json_t *vault_table_load(Database *database, const json_t *arguments, GError **error);
/* Takes such a row; one without `sealed` is deleted. With `new_key`, that text is first saved in the file
 * `key_path`. */
json_t *vault_table_save(Database *database, const json_t *row, GError **error);
