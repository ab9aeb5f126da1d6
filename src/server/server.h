/* The personal server of one Stoker home. */
#pragma once

#include "base/error.h"

/* Serves until it is told to stop. If `ready` is not -1 it is a pipe: a start-up error is also written to it,
 * and it is closed as soon as the socket accepts requests. */
bool server_run(int ready, GError **error);

/* Fails, saying where the server runs, if another host owns the home. */
bool server_check_host(GError **error);

/* Makes this host the owner of the home, whose server ran on another that is now dead, and fences that server
 * off. While the other host still holds its lock this is refused, unless forced. `ret_previous` is its name,
 * or NULL if there was nothing to take over. */
bool server_take_over(bool force, char **ret_previous, GError **error);
