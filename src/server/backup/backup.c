#include "server/backup/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "base/units.h"
#include "job/job.h"
#include "server/backup/settlement.h"
#include "server/secrets/vault.h"
#include "store/ownership.h"
#include "wire/task.h"

/* Not the database's own name, so that no server opens it and runs what was queued. */
#define SNAPSHOT_FILE "database"
#define LABEL_FILE "backup.json"
#define CONFIG_FILE "config.yaml"
#define WORK_FOLDER "restoring"

enum {
    BACKUP_FORMAT = 1,
    LABEL_SIZE_LIMIT = 64 * 1024,
    TASK_DEPTH = 2,
};

typedef enum PartKind {
    PART_KEYS, /* which go with one database */
    PART_CODE,
    PART_LOGS,
} PartKind;

/* A plan holds open secrets, and would have the server clean up after a task. */
static bool is_in_task_folder(const char *name, int depth)
{
    if (depth == TASK_DEPTH)
        return g_pattern_match_simple("attempt-*-task-*", name);
    return !g_str_equal(name, TASK_PLAN_FILE);
}

static const struct {
    const char *name;
    PartKind kind;
    CopyFilter is_wanted;
} parts[] = {
    {VAULT_KEY_FILE, PART_KEYS, NULL},
    {"users", PART_KEYS, NULL},
    {"files", PART_KEYS, NULL},
    {"contexts", PART_KEYS, NULL},
    {"blobs", PART_CODE, NULL},
    {"logs", PART_LOGS, NULL},
    {JOBS_FOLDER, PART_LOGS, is_in_task_folder},
};

static bool copy_parts(const char *from, const char *to, bool with_logs, CopyTotals *totals, GError **error)
{
    for (size_t index = 0; index < G_N_ELEMENTS(parts); index++) {
        g_autofree char *source = g_build_filename(from, parts[index].name, NULL);
        g_autofree char *target = g_build_filename(to, parts[index].name, NULL);
        if ((with_logs || parts[index].kind != PART_LOGS) &&
            !tree_copy(source, target, parts[index].is_wanted, totals, error))
            return false;
    }
    return true;
}

/* Making one */

/* The folder need not exist yet, and links may lead into the home. */
static bool lies_in_home(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(folder);
    if (!real)
        return !g_str_equal(parent, folder) && lies_in_home(parent);
    g_autofree char *home = realpath(home_folder(), NULL);
    return home && path_is_within(real, home);
}

int backup_begin(const char *folder, GError **error)
{
    g_autoptr(GDir) present = g_dir_open(folder, 0, NULL);
    if (lies_in_home(folder)) {
        error_set(error, ERROR_INVALID, "%s is in the home that it is to outlast; name another folder",
                  folder);
        return -1;
    }
    if (present && g_dir_read_name(present)) {
        error_set(error, ERROR_CONFLICT, "%s is not empty; name a new folder", folder);
        return -1;
    }
    if (!folder_make(folder, error))
        return -1;
    g_autofree char *path = g_build_filename(folder, SNAPSHOT_FILE, NULL);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (file < 0)
        error_set_errno(error, errno, "create %s", path);
    return file;
}

void backup_abandon(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, SNAPSHOT_FILE, NULL);
    (void)unlink(path);
    (void)rmdir(folder);
}

bool backup_finish(const char *folder, bool with_logs, CopyTotals *totals, GError **error)
{
    g_autofree char *time = time_format(g_get_real_time());
    g_autoptr(json_t) label = json_pack("{si ss so}", "format", BACKUP_FORMAT, "made_at", time, "host",
                                        json_from_bytes(host_name()));
    g_autofree char *text = json_to_text(label);
    g_autofree char *label_path = g_build_filename(folder, LABEL_FILE, NULL);
    g_autofree char *config = g_build_filename(folder, CONFIG_FILE, NULL);
    return copy_parts(home_folder(), folder, with_logs, totals, error) &&
           tree_copy(home_config_path(), config, NULL, totals, error) && tree_sync(folder, error) &&
           file_replace(label_path, text, strlen(text), error);
}

/* Restoring one. The database takes its place last, so a restore that was broken off can be repeated. */

typedef struct Restore {
    const char *folder;
    CopyTotals totals;
    Settlement settlement;
    char *replaced;
} Restore;

static json_t *read_label(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, LABEL_FILE, NULL);
    g_autoptr(GError) failure = NULL;
    g_autoptr(GString) text = file_read(path, LABEL_SIZE_LIMIT, &failure);
    g_autoptr(json_t) label = text ? json_loadb(text->str, text->len, 0, NULL) : NULL;
    int64_t format = json_get_number(label, "format");
    if (format == BACKUP_FORMAT)
        return g_steal_pointer(&label);
    if (format > BACKUP_FORMAT)
        error_set(error, ERROR_INVALID, "%s was made by a newer Stoker; upgrade Stoker", folder);
    else
        error_set(error, ERROR_INVALID, "%s is no backup, or one that was not finished (%s)", folder,
                  failure ? failure->message : LABEL_FILE " is damaged");
    return NULL;
}

static void clear_work_folder(void)
{
    static const char *const names[] = {DATABASE_FILE, DATABASE_FILE "-wal", "ballast"};
    g_autofree char *folder = home_path(WORK_FOLDER);
    for (size_t index = 0; index < G_N_ELEMENTS(names); index++) {
        g_autofree char *path = g_build_filename(folder, names[index], NULL);
        (void)unlink(path);
    }
    (void)rmdir(folder);
}

static bool prepare_database(Restore *restore, GError **error)
{
    g_autofree char *snapshot = g_build_filename(restore->folder, SNAPSHOT_FILE, NULL);
    g_autofree char *folder = home_path(WORK_FOLDER);
    g_autofree char *copy = g_build_filename(folder, DATABASE_FILE, NULL);
    clear_work_folder();
    if (!folder_make(folder, error) || !tree_copy(snapshot, copy, NULL, &restore->totals, error))
        return false;
    if (restore->totals.size == 0)
        return error_set(error, ERROR_INVALID, "%s is missing or empty; use another backup", snapshot);
    g_autoptr(Database) database = database_open(folder, error);
    if (database && settlement_make(database, &restore->settlement, error))
        return true;
    g_prefix_error(error, "cannot use %s: ", snapshot);
    return false;
}

static bool set_aside(Restore *restore, const char *name, GError **error)
{
    g_autofree char *path = home_path(name);
    if (access(path, F_OK) < 0)
        return true;
    if (!restore->replaced) {
        restore->replaced = home_path("replaced-XXXXXX");
        if (!g_mkdtemp(restore->replaced))
            return error_set_errno(error, errno, "create a folder in %s", home_folder());
    }
    g_autofree char *place = g_build_filename(restore->replaced, name, NULL);
    return rename(path, place) == 0 || error_set_errno(error, errno, "move %s aside", path);
}

static bool make_way(Restore *restore, GError **error)
{
    bool sound = set_aside(restore, DATABASE_FILE, error) && set_aside(restore, DATABASE_FILE "-wal", error);
    for (size_t index = 0; sound && index < G_N_ELEMENTS(parts); index++)
        sound = parts[index].kind != PART_KEYS || set_aside(restore, parts[index].name, error);
    return sound;
}

static bool restore_config(Restore *restore, GError **error)
{
    g_autofree char *saved = g_build_filename(restore->folder, CONFIG_FILE, NULL);
    g_autofree char *folder = g_path_get_dirname(home_config_path());
    return access(saved, F_OK) < 0 || (folder_make(folder, error) &&
                                       tree_copy(saved, home_config_path(), NULL, &restore->totals, error));
}

static bool install_database(GError **error)
{
    g_autofree char *prepared = home_path(WORK_FOLDER "/" DATABASE_FILE);
    g_autofree char *path = home_path(DATABASE_FILE);
    if (!tree_sync(home_folder(), error))
        return false;
    if (rename(prepared, path) < 0)
        return error_set_errno(error, errno, "create %s", path);
    return folder_sync(home_folder(), error);
}

static bool restore_home(Restore *restore, bool force, GError **error)
{
    g_autofree char *path = home_path(DATABASE_FILE);
    if (!force && access(path, F_OK) == 0)
        return error_set(
            error, ERROR_CONFLICT,
            "%s has a database; add --force to set that aside, or name a new home in STOKER_HOME",
            home_folder());
    bool sound = prepare_database(restore, error) && make_way(restore, error) &&
                 copy_parts(restore->folder, home_folder(), true, &restore->totals, error) &&
                 restore_config(restore, error) && install_database(error);
    clear_work_folder();
    return sound;
}

json_t *backup_restore(const char *folder, bool force, GError **error)
{
    g_autoptr(json_t) label = read_label(folder, error);
    Ownership *ownership =
        label && folder_make(home_folder(), error) ? ownership_acquire(home_folder(), error) : NULL;
    if (!ownership)
        return NULL;
    Restore restore = {.folder = folder};
    bool sound = restore_home(&restore, force, error);
    ownership_free(ownership);
    g_autofree char *replaced = restore.replaced;
    if (!sound)
        return NULL;
    return json_pack("{ss? ss? sI sI sI sI so}", "made_at", json_get_text(label, "made_at"), "host",
                     json_get_text(label, "host"), "files", (json_int_t)restore.totals.files, "size",
                     (json_int_t)restore.totals.size, "stopped", (json_int_t)restore.settlement.stopped,
                     "followed", (json_int_t)restore.settlement.followed, "replaced",
                     json_from_bytes(replaced));
}
