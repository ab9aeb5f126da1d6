/* Joins a socket to a call on a link. Each side is read only as fast as the other takes it. */
#pragma once

#include "cloud/link.h"

/* Takes over the socket and uses up the request. It lasts until either side or the lifetime ends. If the call
 * fails, `trouble`, which must outlast the lifetime, is set to why. */
void bridge_open(int socket, Link *link, Buffer *request, Lifetime *lifetime, char **trouble);
