/* Podman's API for a user who has the command but no socket. The service is started when it is needed,
 * belongs to no link, and ends when it has been idle for a while. Containers do not depend on it. */
#pragma once

#include "runner/system/failure.h"

/* Where the user's engines keep their sockets, even without a login session; NULL if there is none. Free it.
 */
char *runtime_folder(void);
/* The socket that the service has, or would have. Free it. */
char *podman_service_socket(void);
bool is_podman_service_socket(const char *path);
/* Blocks until the service answers at that socket. For a helper. */
bool podman_service_ensure(const char *socket, Failure *failure);
