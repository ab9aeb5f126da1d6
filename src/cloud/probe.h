/* Finding out, for a person who is waiting, whether sites can be reached now. A link that has been cut in
 * silence looks sound for many seconds, so each probe has a time limit. */
#pragma once

#include "cloud/cloud.h"

enum {
    PROBE_LIMIT = 3000, /* milliseconds */
};

/* Why the site could not be reached when that was last tried, or NULL. */
const char *site_trouble(const Site *site);

/* Each calls back from the loop, once site_trouble() is up to date. A site that is too slow goes on
 * connecting; one on this machine is waited for. */
void site_probe(Site *site, int64_t limit, Lifetime *lifetime, Callback done, void *data);
void cloud_probe(Cloud *cloud, int64_t limit, Lifetime *lifetime, Callback done, void *data);

/* Calls back if the site is on another machine and, now or later, does not answer. */
void site_await_trouble(Site *site, Lifetime *lifetime, Callback troubled, void *data);
