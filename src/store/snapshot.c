#include "store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "store/sqlite.h"

enum {
    PAGES_AT_A_TIME = 64,
    PIECE_SIZE = 256 * 1024,
    /* For the database's log, and for jobs. */
    SPARE_ROOM = 16 * 1024 * 1024,
};

struct Snapshot {
    int file;
    sqlite3 *connection;
    sqlite3_backup *copying; /* NULL once the copy is whole. SQLite repeats in it what is written meanwhile */
};

void snapshot_free(Snapshot *snapshot)
{
    if (!snapshot)
        return;
    sqlite.backup_finish(snapshot->copying);
    sqlite.close(snapshot->connection);
    descriptor_close(&snapshot->file);
    g_free(snapshot);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

static bool require_room(const char *path, GError **error)
{
    struct stat status;
    struct statvfs disk;
    if (stat(path, &status) < 0 || statvfs(path, &disk) < 0)
        return error_set_errno(error, errno, "examine %s", path);
    int64_t needed = status.st_size + SPARE_ROOM;
    if (disk.f_blocks == 0 || (uint64_t)disk.f_bavail * disk.f_frsize >= (uint64_t)needed)
        return true;
    g_autofree char *size = size_describe(needed);
    return error_set(error, ERROR_DISK_FULL, "a backup needs %s on the disk that holds %s; free some space",
                     size, path);
}

static Snapshot *snapshot_new(SnapshotSource source, GError **error)
{
    if (!require_room(source.path, error))
        return NULL;
    g_autofree char *path = g_strconcat(source.path, ".snapshot", NULL);
    g_autoptr(Snapshot) snapshot = g_new0(Snapshot, 1);
    snapshot->file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (snapshot->file < 0) {
        error_set_errno(error, errno, "create %s", path);
        return NULL;
    }
    const char *settings = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -512";
    if (sqlite.open_v2(path, &snapshot->connection, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite.exec(snapshot->connection, settings, NULL, NULL, NULL) == SQLITE_OK)
        snapshot->copying = sqlite.backup_init(snapshot->connection, "main", source.connection, "main");
    (void)unlink(path);
    if (!snapshot->copying) {
        error_set(error, ERROR_FAILED, "%s: %s", path, sqlite.errmsg(snapshot->connection));
        return NULL;
    }
    return g_steal_pointer(&snapshot);
}

static json_t *copy_pages(Snapshot *snapshot, GError **error)
{
    if (sqlite.backup_step(snapshot->copying, PAGES_AT_A_TIME) == SQLITE_OK)
        return json_null();
    int status = sqlite.backup_finish(g_steal_pointer(&snapshot->copying));
    if (status == SQLITE_OK)
        return json_null();
    error_set(error, status == SQLITE_FULL ? ERROR_DISK_FULL : ERROR_FAILED, "copy the database: %s",
              sqlite.errmsg(snapshot->connection));
    return NULL;
}

static json_t *read_piece(const Snapshot *snapshot, GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_SIZE);
    ssize_t count = TEMP_FAILURE_RETRY(read(snapshot->file, piece, PIECE_SIZE));
    if (count >= 0)
        return json_stringn_nocheck(piece, (size_t)count);
    error_set_errno(error, errno, "read the database's copy");
    return NULL;
}

json_t *snapshot_continue(Database *database, const json_t *arguments G_GNUC_UNUSED, GError **error)
{
    SnapshotSource source = database_snapshot_source(database);
    if (!*source.snapshot)
        *source.snapshot = snapshot_new(source, error);
    Snapshot *snapshot = *source.snapshot;
    if (!snapshot)
        return NULL;
    return snapshot->copying ? copy_pages(snapshot, error) : read_piece(snapshot, error);
}

json_t *snapshot_end(Database *database, const json_t *arguments G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    SnapshotSource source = database_snapshot_source(database);
    g_clear_pointer(source.snapshot, snapshot_free);
    return json_null();
}
