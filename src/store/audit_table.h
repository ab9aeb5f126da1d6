/* The audit trail. These are StoreFunctions. An entry is {id, time, owner, acted_for, address, token, action,
 * status, job, detail}; its owner is who acted, or 0 for a stranger. */
#pragma once

#include "store/database.h"

enum {
    /* Of each owner's entries, so that nobody can push out another's. */
    AUDIT_ENTRY_LIMIT = 100000,
};

json_t *audit_table_add(Database *database, const json_t *arguments, GError **error);
/* Takes limit, before (an id), and perhaps user (who acted, or was acted for). Newest
 * first. */
json_t *audit_table_list(Database *database, const json_t *arguments, GError **error);
