/* Keeps a queue from sending jobs to GPUs that are in use without Stoker. A runner looks for that too, which
 * is enough on a cloud of one machine. But it can only wait where it is, and in a container some drivers show
 * it no process of the host. */
#pragma once

#include "cloud/cloud.h"

/* For a site that has become ready: looks again every few seconds while jobs wait, until `connection` ends.
 */
void card_watch_begin(Site *site, Lifetime *connection);
/* Says that the cloud has a job with GPUs in a container. */
void card_watch_demand(Cloud *cloud);
/* Calls back, perhaps at once, when every site has said which cards are in use or has been too slow. */
void card_watch_refresh(Cloud *cloud, Lifetime *lifetime, Callback done, void *data);
