#include "cli/checks/job_files.h"

#include <errno.h>
#include <sys/stat.h>

enum {
    NAME_LIMIT = 5000,
};

static Presence presence_of_file(unsigned mode)
{
    return mode & 0111 ? PRESENCE_PROGRAM : PRESENCE_FILE;
}

bool presence_is_there(Presence presence)
{
    return presence >= PRESENCE_FILE;
}

Presence disk_look(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? PRESENCE_MISSING : PRESENCE_UNKNOWN;
    if (S_ISDIR(status.st_mode))
        return PRESENCE_FOLDER;
    return S_ISREG(status.st_mode) ? presence_of_file(status.st_mode) : PRESENCE_UNKNOWN;
}

/* Walks as the kernel would, and leaves in `place` the path that the package has for it. */
static Presence look_in_package(const Package *package, const char *path, GString *place)
{
    Presence presence = PRESENCE_FOLDER;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        if (presence != PRESENCE_FOLDER)
            return PRESENCE_MISSING;
        if (!**name || g_str_equal(*name, "."))
            continue;
        if (g_str_equal(*name, "..")) {
            if (place->len == 0)
                return PRESENCE_OUTSIDE;
            const char *slash = strrchr(place->str, '/');
            g_string_truncate(place, slash ? (size_t)(slash - place->str) : 0);
            continue;
        }
        g_string_append_printf(place, "%s%s", place->len ? "/" : "", *name);
        const ManifestEntry *entry = package_find(package, place->str);
        if (!entry || entry->kind == ENTRY_LINK)
            return entry ? PRESENCE_UNKNOWN : PRESENCE_MISSING;
        presence = entry->kind == ENTRY_FOLDER ? PRESENCE_FOLDER : presence_of_file(entry->mode);
    }
    return presence;
}

static bool is_in_package(const JobFiles *files, const char *path)
{
    return files->package && !g_path_is_absolute(path);
}

static char *path_on_disk(const JobFiles *files, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(files->folder, path, NULL);
}

Presence job_files_look(const JobFiles *files, const char *path)
{
    if (is_in_package(files, path)) {
        g_autoptr(GString) place = g_string_new(NULL);
        return look_in_package(files->package, path, place);
    }
    /* These differ from one process to the next. */
    if (!files->sees_this_machine || g_str_has_prefix(path, "/proc/") || g_str_has_prefix(path, "/dev/"))
        return PRESENCE_UNKNOWN;
    g_autofree char *whole = path_on_disk(files, path);
    return disk_look(whole);
}

static void list_in_package(const Package *package, const char *folder, GPtrArray *names)
{
    g_autoptr(GString) place = g_string_new(NULL);
    if (look_in_package(package, folder, place) != PRESENCE_FOLDER)
        return;
    if (place->len > 0)
        g_string_append_c(place, '/');
    const ManifestEntry *entry = NULL;
    for (size_t index = 0; names->len < NAME_LIMIT && (entry = package_entry(package, index)); index++) {
        if (g_str_has_prefix(entry->path, place->str) && !strchr(entry->path + place->len, '/'))
            g_ptr_array_add(names, g_strdup(entry->path + place->len));
    }
}

static void list_on_disk(const JobFiles *files, const char *folder, GPtrArray *names)
{
    g_autofree char *whole = path_on_disk(files, folder);
    g_autoptr(GDir) directory = g_dir_open(whole, 0, NULL);
    for (const char *name = NULL;
         directory && names->len < NAME_LIMIT && (name = g_dir_read_name(directory));)
        g_ptr_array_add(names, g_strdup(name));
}

char **job_files_list(const JobFiles *files, const char *folder)
{
    GPtrArray *names = g_ptr_array_new();
    if (is_in_package(files, folder))
        list_in_package(files->package, folder, names);
    else
        list_on_disk(files, folder, names);
    g_ptr_array_add(names, NULL);
    return (char **)g_ptr_array_free(names, FALSE);
}

const char *job_files_find_namesake(const JobFiles *files, const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    const ManifestEntry *entry = NULL;
    for (size_t index = 0; is_in_package(files, path) && (entry = package_entry(files->package, index));
         index++) {
        const char *slash = strrchr(entry->path, '/');
        if (g_str_equal(slash ? slash + 1 : entry->path, name))
            return entry->path;
    }
    return NULL;
}
