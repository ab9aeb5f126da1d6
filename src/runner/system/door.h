/* Where a runner takes connections, and turns away those that lack its secret (wire/session.h). */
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

Door *door_new(Loop *loop, DoorHandler *handler, void *context);
/* In the current folder, or else in `scratch`, which may be NULL. */
void door_listen_in_folder(Door *door, const char *scratch);
/* On a TCP port, unless it does already. False sets errno. */
bool door_listen_on_network(Door *door, bool is_loopback_only);
/* Until this is called, callers wait. */
void door_admit(Door *door);
/* What a caller needs, or why nobody can call, as fields of a running record (wire/task.h). */
Bytes door_description(const Door *door);
/* Takes NULL. */
void door_close(Door *door);

/* The caller's side, which blocks. Takes over the connection, which may be -1, and returns it if the door
 * so described is at its other end; else -1. */
int door_knock(int descriptor, Bytes description, SessionRole role, Failure *failure);
