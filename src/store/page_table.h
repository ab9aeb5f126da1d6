/* The store's functions (store/store.h) for the open pages of jobs, so that a browser outlasts a restart. */
#pragma once

#include "store/database.h"

/* {label, owner, page} */
json_t *page_table_save(Database *database, const json_t *arguments, GError **error);
/* {label} */
json_t *page_table_delete(Database *database, const json_t *arguments, GError **error);
/* -> [{label, page, found}], where `found` is what job_table_find() gives for the page's `job` */
json_t *page_table_load(Database *database, const json_t *arguments, GError **error);
