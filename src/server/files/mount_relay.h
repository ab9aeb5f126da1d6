/* Joins a cell's FUSE device (wire/cell.h) to a user's home, through that user's link. Requests that would
 * add to the disk pass only within the quota. */
#pragma once

#include "server/context.h"

/* The site must be ready, and the device outlast the lifetime. `lost` must end that. */
void mount_relay_begin(Server *server, int64_t owner, Site *site, int device, Lifetime *lifetime,
                       Callback lost, void *data);
