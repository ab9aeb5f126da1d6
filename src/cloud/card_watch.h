/* Keeps a queue from sending jobs to a host whose GPUs are in use without Stoker. A runner sees that too, but
 * can then only wait where it is; so a cloud of one machine needs none of this. */
#pragma once

#include "cloud/cloud.h"

/* For a site that has become ready: looks again every few seconds while jobs wait, until `connection` ends. */
void card_watch_begin(Site *site, Lifetime *connection);
/* Calls back, perhaps at once, when every site has said which cards are in use or has been too slow. */
void card_watch_refresh(Cloud *cloud, Lifetime *lifetime, Callback done, void *data);
