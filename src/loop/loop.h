/* The server's one event loop. Nothing that runs on it may block. */
#pragma once

#include <event2/event.h>
#include <glib.h>

typedef void (*Callback)(void *data);
/* The end of an asynchronous operation; `error` is NULL if it worked. */
typedef void (*DoneCallback)(void *data, const GError *error);

/* Creates the loop on first use. */
struct event_base *loop_base(void);
/* Has the loop call `callback` soon. Any thread may post, once the loop exists; calls keep their order. */
void loop_post(Callback callback, void *data);
