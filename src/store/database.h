/* One SQLite file, held exclusively, with its schema up to date. Only the store's thread uses it. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define DATABASE_FILE "stoker.db"

typedef struct Database Database;

/* Creates or migrates the database in `folder`. One from a later version is refused, untouched. */
Database *database_open(const char *folder, GError **error);
void database_close(Database *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

/* Runs one statement and returns its rows, each an object by column name. `sql` must be a literal, since the
 * prepared statement is kept. Its :parameters are members of `values`; an absent one is NULL, and an object
 * or array is bound as JSON text. A column whose name ends in "_json" is parsed, and named without that
 * ending. */
json_t *database_query(Database *database, const char *sql, const json_t *values, GError **error);
/* The first row, or JSON null. */
json_t *database_query_row(Database *database, const char *sql, const json_t *values, GError **error);
bool database_run(Database *database, const char *sql, const json_t *values, GError **error);

/* Begins a transaction, whose COMMIT will or will not wait for the disk. */
bool database_begin(Database *database, bool synced, GError **error);

/* A file of ballast holds some disk space back. When a write finds the disk full the ballast is dropped, so
 * that jobs can still end, and be stopped and deleted. Returns whether trying again may help. */
bool database_make_room(Database *database);
/* Fails unless the ballast is in place and there is space beyond it for new work. */
bool database_require_room(Database *database, GError **error);
