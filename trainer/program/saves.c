#include "program/saves.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "engine/weights.h"

char *save_path(const char *save_dir, int64_t pass, int64_t batch)
{
    g_autofree char *name = batch ? g_strdup_printf("pass-%05" PRId64 "-%03" PRId64, pass, batch)
                                  : g_strdup_printf("pass-%05" PRId64, pass);
    return g_build_filename(save_dir ? save_dir : ".", name, NULL);
}

bool save_is_done(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "done", NULL);
    return access(path, F_OK) == 0;
}

bool save_prepare(const char *save_dir, GError **error)
{
    if (g_mkdir_with_parents(save_dir, 0777) < 0 || access(save_dir, W_OK | X_OK) < 0)
        return error_set_errno(error, errno, "use %s as --save_dir", save_dir);
    return true;
}

static void remove_files(const char *folder)
{
    g_autoptr(GDir) listing =
        g_file_test(folder, G_FILE_TEST_IS_SYMLINK) ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        (void)unlink(path);
    }
    (void)remove(folder);
}

/* Without `done` first, a crash could leave half a save that claims to be whole. */
void save_remove(const char *folder)
{
    g_autofree char *done = g_build_filename(folder, "done", NULL);
    if (!g_file_test(folder, G_FILE_TEST_IS_SYMLINK))
        (void)unlink(done);
    remove_files(folder);
}

static bool write_text(const char *folder, const char *name, const char *text, size_t size, GError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(FILE) file = fopen(path, "wbe");
    if (!file)
        return error_set_errno(error, errno, "write %s", path);
    fwrite(text, 1, size, file);
    return file_finish(file, path, error);
}

static bool write_contents(Machine *machine, const char *folder, const char *config, const GString *source,
                           GError **error)
{
    const char *version = "stoker " STOKER_VERSION "\n";
    const char *config_name = basename(config);
    if (mkdir(folder, 0777) < 0)
        return error_set_errno(error, errno, "create %s", folder);
    if (!write_text(folder, config_name, source->str, source->len, error) ||
        !write_text(folder, "path.txt", config_name, strlen(config_name), error))
        return false;
    for (size_t index = 0; index < machine->model->parameter_count; index++) {
        const Parameter *parameter = &machine->model->parameters[index];
        g_autofree char *path = g_build_filename(folder, parameter->name, NULL);
        if (!weight_save(machine, parameter, path, error))
            return false;
    }
    return write_text(folder, "done", version, strlen(version), error) && folder_sync(folder, error);
}

/* Leaves any older save at `draft`. Where folders cannot be exchanged, as on NFS, that one is removed first.
 */
static bool publish(const char *draft, const char *folder, GError **error)
{
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, folder, RENAME_EXCHANGE) == 0)
        return true;
    save_remove(folder);
    return rename(draft, folder) == 0 || error_set_errno(error, errno, "write %s", folder);
}

bool save_write(Machine *machine, const char *folder, const char *config, const GString *source,
                GError **error)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *draft = g_strdup_printf("%s/.%s.%d", parent, basename(folder), (int)getpid());
    save_remove(draft);
    bool saved = save_prepare(parent, error) && write_contents(machine, draft, config, source, error) &&
                 publish(draft, folder, error) && folder_sync(parent, error);
    save_remove(draft);
    return saved;
}
