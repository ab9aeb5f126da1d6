/* Has a process carry out an errand (image/errand.h). It gives that the logins of the server's own account,
 * and joins it to the user's engine and task through the user's link. So no node ever sees a login. */
#pragma once

#include "server/context.h"

typedef struct Errand {
    json_t *order;      /* is taken over; gets its `max_size` and logins here */
    Site *site;         /* of the engine, if there is one */
    const char *socket; /* must outlast the lifetime */
    /* May be NULL. Fills in a request for LINK_SESSION, and returns its site; or NULL. */
    Site *(*request_session)(void *data, Buffer *request);
    /* May be NULL. Gets each step and note, and must not end the lifetime. */
    void (*report)(void *data, const json_t *line);
    /* From the loop. `result` is NULL with an error. */
    void (*done)(void *data, const json_t *result, const GError *error);
    void *data;
} Errand;

/* The process ends with the lifetime. */
void courier_send(const Server *server, Errand errand, Lifetime *lifetime);
