/* Reaching `stoker-runner serve` on a site. */
#pragma once

#include "cloud/cloud.h"

/* A CloudType's open_link. */
void transport_open(Site *site, Lifetime *lifetime, SiteOpened opened);
/* The same for a site that is this machine. `cgroup` is as in the configuration. */
void transport_open_here(Site *site, const char *cgroup, SiteOpened opened);
