/* Starting `stoker server WORD ...`: a process for work that blocks, or that holds a user's key. */
#pragma once

#include <event2/bufferevent.h>

#include "base/error.h"

/* Returns the socket that is its standard input and output, which does not block; or -1. */
int child_start(const char *const *words, char *const *environment, GError **error);
/* The same, with buffers. Freeing them closes the socket, which ends the child. */
struct bufferevent *child_start_buffered(const char *const *words, char *const *environment, GError **error);
