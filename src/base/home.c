#include "base/home.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"

static const char *chosen_home(void)
{
    const char *chosen = g_getenv("STOKER_HOME");
    return chosen && *chosen ? chosen : NULL;
}

const char *home_folder(void)
{
    static char *folder;
    if (!folder) {
        const char *chosen = chosen_home();
        folder = chosen ? g_canonicalize_filename(chosen, NULL)
                        : g_canonicalize_filename(".local/state/stoker", g_get_home_dir());
    }
    return folder;
}

char *home_path(const char *name)
{
    return g_build_filename(home_folder(), name, NULL);
}

const char *home_config_path(void)
{
    static char *path;
    if (!path) {
        path = chosen_home() ? home_path("config.yaml")
                             : g_build_filename(g_get_home_dir(), ".config/stoker/config.yaml", NULL);
    }
    return path;
}

char *opus_config_path(void)
{
    return g_build_filename(g_get_home_dir(), ".opus/opus_conf.yaml", NULL);
}

static char *short_hash(const char *text)
{
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    hash[12] = '\0';
    return hash;
}

static bool make_private_folder(const char *folder, GError **error)
{
    struct stat status;
    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || lstat(folder, &status) < 0)
        return error_set_errno(error, errno, "create %s", folder);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return error_set(error, ERROR_FAILED, "%s is not a private folder of yours; have it removed", folder);
    return true;
}

char *home_private_socket_path(const char *purpose, GError **error)
{
    g_autofree char *folder = g_strdup_printf("/tmp/stoker-%u", (unsigned)geteuid());
    if (!folder_make(home_folder(), error) || !make_private_folder(folder, error))
        return NULL;
    g_autofree char *real_home = realpath(home_folder(), NULL);
    g_autofree char *home = short_hash(real_home ? real_home : home_folder());
    g_autofree char *place = g_strconcat(host_name(), purpose, NULL);
    g_autofree char *name = short_hash(place);
    return g_strdup_printf("%s/%s-%s.sock", folder, home, name);
}

char *home_socket_path(GError **error)
{
    if (!folder_make(home_folder(), error))
        return NULL;
    /* A socket joins processes of one host only, so the host is part of its name. */
    g_autofree char *host = short_hash(host_name());
    g_autofree char *inside = g_strdup_printf("%s/server-%s.sock", home_folder(), host);
    size_t room = sizeof((struct sockaddr_un){0}.sun_path);
    if (strlen(inside) < room && path_is_on_local_disk(home_folder()))
        return g_steal_pointer(&inside);
    return home_private_socket_path("", error);
}

const char *host_name(void)
{
    return g_get_host_name();
}

const char *runner_path(void)
{
    static char *path;
    if (!path) {
        g_autofree char *folder = g_path_get_dirname(program_path());
        path = g_build_filename(folder, "stoker-runner", NULL);
    }
    return path;
}
