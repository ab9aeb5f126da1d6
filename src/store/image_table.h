/* The images that users have saved. Each is a StoreFunction (store/store.h).
 *
 * A row is one version: {owner, name, reference, size, base, job, created_at}, with the manifest's `digest`
 * if a registry has it, else with the `cloud`, `site` and `socket` of the engine that does. */
#pragma once

#include "store/database.h"

/* -> all rows, oldest first */
json_t *image_table_load(Database *database, const json_t *arguments, GError **error);
/* a row */
json_t *image_table_add(Database *database, const json_t *row, GError **error);
/* {owner, name} */
json_t *image_table_delete(Database *database, const json_t *arguments, GError **error);
