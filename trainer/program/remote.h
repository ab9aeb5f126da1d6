/* From the flags to parameter servers: being one, and joining them. */
#pragma once

#include "cluster/exchange.h"
#include "cluster/server.h"
#include "program/flags.h"

/* Both are NULL for a trainer that is on its own. */
typedef struct Remote {
    Client *client;
    Server *server; /* with --start_pserver */
} Remote;

/* `stoker pserver`. */
bool remote_serve(const Flags *flags, GError **error);

/* Completes the flags with this trainer's number and the count. Only trainer 0 keeps its --save_dir. */
bool remote_join(Remote *remote, Flags *flags, GError **error);
/* Must follow that, even if it failed. It tells the servers of an error that is set, and returns whether
 * there is none. */
bool remote_leave(Remote *remote, GError **error);
