/* A link on this machine that runs as a team's user, by way of the root helper (wire/helper.h). */
#pragma once

#include "cloud/cloud.h"

/* As a CloudType's open_link. `arguments` are for `serve`. */
void helper_link_open(Site *site, const char *const *arguments, Lifetime *lifetime, SiteOpened opened);
