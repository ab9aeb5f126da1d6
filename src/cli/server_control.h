/* The server as a process: what it is and how to end it. Nothing here starts one. */
#pragma once

#include "cli/client.h"

/* `ret_server` is what GET /server gives, or NULL if none runs. */
bool server_probe(Client *client, json_t **ret_server, GError **error);
/* Returns once its process is gone. `ret_pid` is 0 if none ran. */
bool server_stop(Client *client, pid_t *ret_pid, GError **error);
/* Whether the configuration has changed since the connected server read it. */
bool server_config_is_stale(const Client *client);
