/* A backup of the home: a folder, which docs/formats.md describes. All here blocks, so only commands call it.
 */
#pragma once

#include "base/json.h"
#include "server/backup/tree_copy.h"

/* Makes the folder, and returns the file that the database is to be written to; or -1. */
int backup_begin(const char *folder, GError **error);
/* Undoes that. */
void backup_abandon(const char *folder);
/* Adds the home's files. Coming after the database, they hold all that it refers to. */
bool backup_finish(const char *folder, bool with_logs, CopyTotals *totals, GError **error);

/* While no server runs. Returns {made_at, host, files, size, stopped, followed}, the last two being counts of
 * unfinished jobs, and `replaced`: the folder with the database or keys that were in the way, or null. Only
 * `force` allows that for a database. */
json_t *backup_restore(const char *folder, bool force, GError **error);
