#include "cloud/transport.h"

#include <errno.h>
#include <unistd.h>

#include "base/home.h"
#include "base/spawn.h"
#include "cloud/handshake.h"

void transport_open(Site *site, Lifetime *lifetime, SiteOpened opened)
{
    /* Compute nodes need the runner under the root, even if the site is this machine. */
    if (!site->cloud->type->runs_on_sites) {
        handshake_start(site, (const char *[]){"--shared", NULL}, lifetime, opened);
        return;
    }
    const char *cgroup = site->cloud->config->cgroup;
    const char *command[] = {runner_path(), "serve", cgroup ? "--cgroup" : NULL, cgroup, NULL};
    if (site->destination) {
        handshake_start(site, command + 2, lifetime, opened);
        return;
    }
    g_autoptr(GError) error = NULL;
    pid_t child = 0;
    int descriptor = spawn_on_socket((char *const *)command, environ, STDERR_FILENO, &child);
    if (descriptor < 0)
        error_set_errno(&error, errno, "start %s, which belongs beside stoker", runner_path());
    opened(site, descriptor, error);
}
