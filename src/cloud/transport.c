#include "cloud/transport.h"

#include <errno.h>
#include <unistd.h>

#include "base/home.h"
#include "base/spawn.h"
#include "cloud/handshake.h"
#include "cloud/helper_link.h"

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
    const Cloud *cloud = site->cloud;
    const char *cgroup = cloud->config->cgroup;
    const char *const *arguments = cloud->type->runs_on_sites
                                       ? (const char *[]){cgroup ? "--cgroup" : NULL, cgroup, NULL}
                                       : (const char *[]){"--shared", NULL};
    if (cloud->identity && !site->destination)
        helper_link_open(site, arguments, lifetime, opened);
    /* Compute nodes need the runner under the root, even if the site is this machine. */
    else if (site->destination || !cloud->type->runs_on_sites)
        handshake_start(site, arguments, lifetime, opened);
    else
        transport_open_here(site, cgroup, opened);
}
