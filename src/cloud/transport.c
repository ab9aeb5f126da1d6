#include "cloud/transport.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"

/* Returns 0 or an errno. */
static int spawn_on_socket(const char *const *arguments, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    pid_t child = 0;
    int result = posix_spawn(&child, arguments[0], &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

static int open_child(const Site *site, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(error, errno, "create the link's socket");
        return -1;
    }
    const char *cgroup = site->cloud->type->runs_on_sites ? site->cloud->config->cgroup : "none";
    const char *arguments[] = {runner_path(), "serve", cgroup ? "--cgroup" : NULL, cgroup, NULL};
    int failure = spawn_on_socket(arguments, ends[1]);
    descriptor_close(&ends[1]);
    if (failure) {
        error_set_errno(error, failure, "start %s, which belongs beside stoker", runner_path());
        descriptor_close(&ends[0]);
    }
    return ends[0];
}

void transport_open(Site *site, Lifetime *lifetime G_GNUC_UNUSED, SiteOpened opened)
{
    g_autoptr(GError) error = NULL;
    int descriptor = open_child(site, &error);
    opened(site, descriptor, error);
}
