/* Connecting to a socket. Each function returns the connection, or -1. */
#pragma once

#include <sys/socket.h>

#include "runner/system/failure.h"

/* To a unix socket. The connection is non-blocking. */
int connect_to_socket(const char *path, Failure *failure);
/* Over TCP, blocking for so long at most. A failure sets errno. */
int connect_to_address(const void *address, socklen_t size, int seconds);
