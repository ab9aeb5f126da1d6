/* Keeps out whoever lacks the secret, during ZeroMQ's handshake and so before a byte of theirs is queued. The
 * password there could be overheard, so peers also answer a challenge as they join. */
#pragma once

#include "cluster/shard.h"

/* Must come before any port listens. The thread ends as the server's context is closed. */
GThread *gate_start(Server *server, GError **error);
