/* What the routes for files have in common: the parameters `path`, `cloud` and `host`. */
#pragma once

#include "server/call.h"
#include "server/files/home.h"

/* The first member of each such route's state. */
typedef struct Visit {
    Site *site;
    LastingFolder folder;
    char *name;
    RouteHandler then;
} Visit;

typedef enum Purpose {
    TO_READ,
    TO_CHANGE, /* something below the top of the home */
} Purpose;

/* Makes `call->state`, of that size and zeroed, and goes on once the site is ready. Answers errors itself. */
void visit_begin(Call *call, Purpose purpose, size_t state_size, RouteHandler then);
/* Another path of the request that is to be changed, as a name below the home; or NULL. */
char *visit_parse_changed(const char *path, GError **error);

Buffer visit_request(const Call *call, LinkOperation operation);
/* Answers with a failure of the link, given the reply that came with it. */
void visit_fail(Call *call, Bytes reply, const GError *error);
/* Makes a buffer in the state go with the call. */
void visit_own_buffer(Call *call, Buffer *buffer);
/* The path in full. */
json_t *visit_show_path(const Call *call);
