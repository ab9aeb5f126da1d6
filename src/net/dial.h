/* Opening a TCP connection without holding up the loop. */
#pragma once

#include "loop/lifetime.h"

/* Hands over a non-blocking socket, unless there is an error, which is ERROR_UNREACHABLE. */
typedef void (*DialCallback)(void *data, int socket, const GError *error);

/* Tries each of the host's addresses. The socket fails within a minute of the peer's falling silent. */
void dial(const char *host, int port, Lifetime *lifetime, DialCallback done, void *data);
