/* From an ssh destination, or a shell on this machine, to `stoker-runner serve` there, which is installed
 * first if need be. */
#pragma once

#include "cloud/cloud.h"

/* As a CloudType's open_link. `arguments` are for `serve`. */
void handshake_start(Site *site, const char *const *arguments, Lifetime *lifetime, SiteOpened opened);
