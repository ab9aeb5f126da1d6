/* Reaching unix sockets of the node. */
#pragma once

#include "runner/system/failure.h"

/* A non-blocking connection to a unix socket, or -1. */
int connect_to_socket(const char *path, Failure *failure);
