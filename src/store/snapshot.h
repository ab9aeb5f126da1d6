/* A consistent copy of the open database, which nobody else can read. It is made and handed out a piece at a
 * time, so commits go on between the pieces. The copy is a file without a name, beside the database. */
#pragma once

#include "store/database.h"

typedef struct Snapshot Snapshot;

void snapshot_free(Snapshot *snapshot);
/* Where a database keeps the one that is under way, and what that needs of it. */
typedef struct SnapshotSource {
    struct sqlite3 *connection;
    const char *path;
    Snapshot **snapshot;
} SnapshotSource;
SnapshotSource database_snapshot_source(Database *database);

/* These two are the store's functions (store/store.h), to be run as reads.
 *
 * -> null while the copy is being made, then its bytes, as strings that need not be UTF-8, and then "". */
json_t *snapshot_continue(Database *database, const json_t *arguments, GError **error);
/* Drops the copy, whole or not. */
json_t *snapshot_end(Database *database, const json_t *arguments, GError **error);
