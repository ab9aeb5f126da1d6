/* Finds a gang's hub (wire/gang.h): waits for the meeting file, and tries the addresses in it one by one. */
#pragma once

#include "runner/system/loop.h"
#include "wire/buffer.h"

/* One of them is called, once, and never from seeker_start(). */
typedef struct SeekerHandlers {
    void (*found)(void *context, int connection);   /* takes it, with the secrets exchanged */
    void (*too_late)(void *context, Bytes verdict); /* as in CALL_VERDICT */
    void (*failed)(void *context, const Failure *failure);
} SeekerHandlers;

typedef struct Seeker Seeker;

/* `gang` has GangField. With `must_poll`, the file comes from another host, and so without an event. */
Seeker *seeker_start(Loop *loop, Bytes gang, bool must_poll, const SeekerHandlers *handlers, void *context);
/* Calls no handler from now on. Takes NULL. */
void seeker_stop(Seeker *seeker);
/* Takes NULL. */
void seeker_free(Seeker *seeker);
