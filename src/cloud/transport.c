#include "cloud/transport.h"

#include <errno.h>
#include <unistd.h>

#include "base/home.h"
#include "base/spawn.h"
#include "cloud/handshake.h"

void transport_open_here(Site *site, const char *cgroup, SiteOpened opened)
{
    const char *command[] = {runner_path(), "serve", cgroup ? "--cgroup" : NULL, cgroup, NULL};
    g_autoptr(GError) error = NULL;
    pid_t child = 0;
    int descriptor = spawn_on_socket((char *const *)command, environ, STDERR_FILENO, &child);
    if (descriptor < 0)
        error_set_errno(&error, errno, "start %s, which belongs beside stoker", runner_path());
    opened(site, descriptor, error);
}

void transport_open(Site *site, Lifetime *lifetime, SiteOpened opened)
{
    const char *cgroup = site->cloud->config->cgroup;
    /* Compute nodes need the runner under the root, even if the site is this machine. */
    if (!site->cloud->type->runs_on_sites)
        handshake_start(site, (const char *[]){"--shared", NULL}, lifetime, opened);
    else if (site->destination)
        handshake_start(site, (const char *[]){cgroup ? "--cgroup" : NULL, cgroup, NULL}, lifetime, opened);
    else
        transport_open_here(site, cgroup, opened);
}
