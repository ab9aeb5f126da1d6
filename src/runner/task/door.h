/* Where a running task takes connections (wire/session.h), and turns away those that lack its secret. */
#pragma once

#include "runner/system/loop.h"
#include "wire/session.h"

enum {
    /* One more pushes out the oldest, so holding connections open keeps nobody else away. */
    DOOR_CALLER_LIMIT = 64,
};

typedef struct Door Door;

/* Borrows a non-blocking connection that has given the secret. */
typedef void DoorHandler(void *context, int connection, SessionRole role);

/* Listens in the current folder or else in `scratch`, which may be NULL, and with `on_network` on a TCP port
 * too. Adds to the running record what a caller needs, or why nobody can call. */
Door *door_open(Loop *loop, const char *scratch, bool on_network, Buffer *running, DoorHandler *handler,
                void *context);
/* Takes NULL. */
void door_close(Door *door);
