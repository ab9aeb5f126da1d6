/* Reaching this home's server, and starting it if need be. Both return a connected socket, or -1. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* If nobody listens, the error is ERROR_NOT_FOUND. */
int connect_if_running(const char *socket_path, pid_t *ret_server, GError **error);
/* Of many commands that race, one starts the server and the others wait for it. */
int connect_or_start(const char *socket_path, pid_t *ret_server, GError **error);
