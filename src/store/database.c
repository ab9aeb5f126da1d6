#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "store/schema.h"
#include "store/snapshot.h"
#include "store/sqlite.h"

#define JSON_COLUMN_SUFFIX "_json"

enum {
    BALLAST_SIZE = 1024 * 1024,
    ROOM_FOR_NEW_WORK = 1024 * 1024,
};

struct Database {
    sqlite3 *connection;
    GHashTable *statements; /* by the address of their text */
    char *path;
    char *ballast_path;
    Snapshot *snapshot;
    bool syncs_commits;
    bool has_ballast;
    bool refused_new_work; /* the transaction failed for that, and not on a write */
};

static bool fail(const Database *database, GError **error)
{
    int number = sqlite.system_errno(database->connection);
    int code = sqlite.errcode(database->connection);
    if (code == SQLITE_FULL || (code == SQLITE_IOERR && error_code_of_errno(number) == ERROR_DISK_FULL))
        return error_set(error, ERROR_DISK_FULL, "the disk that holds %s is full; free some space",
                         database->path);
    return error_set(error, ERROR_FAILED, "%s: %s", database->path, sqlite.errmsg(database->connection));
}

static bool execute(Database *database, const char *sql, GError **error)
{
    return sqlite.exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK || fail(database, error);
}

static bool migrate(Database *database, GError **error)
{
    g_autoptr(json_t) row = database_query_row(database, "PRAGMA user_version", NULL, error);
    if (!row)
        return false;
    size_t version = (size_t)json_get_number(row, "user_version");
    if (version > schema_version) {
        return error_set(
            error, ERROR_FAILED,
            "%s was written by a newer Stoker (format %zu; this one reads up to %zu); upgrade Stoker",
            database->path, version, schema_version);
    }
    if (!execute(database, "PRAGMA journal_mode = WAL", error))
        return false;
    for (; version < schema_version; version++) {
        g_autofree char *sql = g_strdup_printf("BEGIN; %s PRAGMA user_version = %zu; COMMIT",
                                               schema_migrations[version], version + 1);
        if (!execute(database, sql, error))
            return false;
    }
    return true;
}

static void finalize_statement(void *statement)
{
    sqlite.finalize(statement);
}

static void take_ballast(Database *database)
{
    AUTO_CLOSE file = open(database->ballast_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    database->has_ballast = file >= 0 && posix_fallocate(file, 0, BALLAST_SIZE) == 0;
    if (!database->has_ballast)
        (void)unlink(database->ballast_path);
}

Database *database_open(const char *folder, GError **error)
{
    if (!sqlite_load(error))
        return NULL;
    g_autoptr(Database) database = g_new0(Database, 1);
    database->path = g_build_filename(folder, DATABASE_FILE, NULL);
    database->ballast_path = g_build_filename(folder, "ballast", NULL);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize_statement);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (sqlite.open_v2(database->path, &database->connection, flags, NULL) != SQLITE_OK) {
        fail(database, error);
        return NULL;
    }
    /* Exclusive locking spares the write-ahead log its shared memory, which NFS cannot provide. */
    const char *settings = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL; "
                           "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512";
    database->syncs_commits = true;
    if (!execute(database, settings, error) || !migrate(database, error))
        return NULL;
    take_ballast(database);
    return g_steal_pointer(&database);
}

void database_close(Database *database)
{
    if (!database)
        return;
    snapshot_free(database->snapshot);
    g_hash_table_unref(database->statements);
    sqlite.close(database->connection);
    g_free(database->path);
    g_free(database->ballast_path);
    g_free(database);
}

static sqlite3_stmt *prepare(Database *database, const char *sql)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement && sqlite.prepare_v3(database->connection, sql, -1, SQLITE_PREPARE_PERSISTENT, &statement,
                                        NULL) == SQLITE_OK)
        g_hash_table_insert(database->statements, (void *)sql, statement);
    return statement;
}

static void bind_value(sqlite3_stmt *statement, int place, const json_t *value)
{
    if (!value || json_is_null(value))
        sqlite.bind_null(statement, place);
    else if (json_is_integer(value))
        sqlite.bind_int64(statement, place, json_integer_value(value));
    else if (json_is_boolean(value))
        sqlite.bind_int(statement, place, json_is_true(value));
    else if (json_is_string(value))
        sqlite.bind_text(statement, place, json_string_value(value), -1, SQLITE_STATIC);
    else
        sqlite.bind_text(statement, place, json_to_text(value), -1, g_free);
}

static json_t *read_row(sqlite3_stmt *statement)
{
    json_t *row = json_object();
    for (int column = 0; column < sqlite.column_count(statement); column++) {
        int type = sqlite.column_type(statement, column);
        if (type == SQLITE_NULL)
            continue;
        const char *name = sqlite.column_name(statement, column);
        if (type == SQLITE_INTEGER) {
            json_object_set_new_nocheck(row, name, json_integer(sqlite.column_int64(statement, column)));
            continue;
        }
        const char *text = (const char *)sqlite.column_text(statement, column);
        if (g_str_has_suffix(name, JSON_COLUMN_SUFFIX)) {
            g_autofree char *key = g_strndup(name, strlen(name) - strlen(JSON_COLUMN_SUFFIX));
            json_object_set_new_nocheck(row, key, json_loads(text, JSON_DECODE_ANY, NULL));
        } else {
            json_object_set_new_nocheck(row, name, json_string(text));
        }
    }
    return row;
}

json_t *database_query(Database *database, const char *sql, const json_t *values, GError **error)
{
    sqlite3_stmt *statement = prepare(database, sql);
    if (!statement) {
        fail(database, error);
        return NULL;
    }
    for (int place = 1; place <= sqlite.bind_parameter_count(statement); place++)
        bind_value(statement, place,
                   json_object_get(values, sqlite.bind_parameter_name(statement, place) + 1));
    g_autoptr(json_t) rows = json_array();
    int status = sqlite.step(statement);
    for (; status == SQLITE_ROW; status = sqlite.step(statement))
        json_array_append_new(rows, read_row(statement));
    bool done = status == SQLITE_DONE || fail(database, error);
    sqlite.reset(statement);
    sqlite.clear_bindings(statement);
    return done ? g_steal_pointer(&rows) : NULL;
}

json_t *database_query_row(Database *database, const char *sql, const json_t *values, GError **error)
{
    g_autoptr(json_t) rows = database_query(database, sql, values, error);
    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_null();
}

bool database_run(Database *database, const char *sql, const json_t *values, GError **error)
{
    g_autoptr(json_t) rows = database_query(database, sql, values, error);
    return rows != NULL;
}

bool database_begin(Database *database, bool synced, GError **error)
{
    const char *setting = synced ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";
    if (synced != database->syncs_commits && !execute(database, setting, error))
        return false;
    database->syncs_commits = synced;
    return database_run(database, "BEGIN", NULL, error);
}

SnapshotSource database_snapshot_source(Database *database)
{
    return (SnapshotSource){database->connection, database->path, &database->snapshot};
}

bool database_make_room(Database *database)
{
    if (database->refused_new_work) {
        database->refused_new_work = false;
        return false;
    }
    bool dropped = unlink(database->ballast_path) == 0;
    database->has_ballast = false;
    /* After a checkpoint the log is written from its start again, into space that it already has. */
    int status = sqlite.wal_checkpoint_v2(database->connection, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    return dropped || status == SQLITE_OK;
}

bool database_require_room(Database *database, GError **error)
{
    struct statvfs disk;
    if (statvfs(database->path, &disk) < 0)
        return error_set_errno(error, errno, "examine %s", database->path);
    uint64_t available = (uint64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * disk.f_frsize;
    bool has_room =
        disk.f_blocks == 0 || available >= ROOM_FOR_NEW_WORK + (database->has_ballast ? 0 : BALLAST_SIZE);
    if (has_room && !database->has_ballast)
        take_ballast(database);
    if (has_room && database->has_ballast)
        return true;
    database->refused_new_work = true;
    return error_set(
        error, ERROR_DISK_FULL,
        "the disk that holds %s is full; free some space (`stoker delete` and `stoker gc` still work)",
        database->path);
}
