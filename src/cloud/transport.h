/* Reaching `stoker-runner serve` on a site. */
#pragma once

#include "cloud/cloud.h"

/* A CloudType's open_link. */
void transport_open(Site *site, Lifetime *lifetime, SiteOpened opened);
