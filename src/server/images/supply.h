/* Gives an engine a public image or its user's own that it could not pull: for want of a login, of a route to
 * the registry, or of leave to reach that without TLS. */
#pragma once

#include "server/context.h"

/* Makes the server the supplier of cloud/container/docker_image.h. */
void supply_offer(Server *server);
