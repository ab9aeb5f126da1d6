/* One request to the API server and its answer, on a connection of its own. It is repeated after a 429, and
 * once with fresh credentials after a 401. Only this folder's client uses it. */
#pragma once

#include "cloud/kubernetes/api.h"
#include "net/stream.h"

enum {
    STATUS_GONE = 410,
};

typedef struct ExchangeRequest {
    const char *method;
    const char *path;
    const json_t *body;
    const char *headers; /* whole lines, or NULL */
    int64_t seconds;     /* that the answer's body may take, beyond the usual */

    /* Each but `done` may be NULL, and each may end the lifetime. */
    Callback accepted;
    /* Gets each line of the answer, and `done` then gets no reply. */
    void (*line)(void *data, json_t *line);
    /* In place of `done`, after a 101. The stream lasts as long as the lifetime. */
    void (*upgraded)(void *data, Stream *stream);
    /* `status` is 0 if there was no answer. */
    void (*done)(void *data, int status, json_t *reply, const GError *error);
} ExchangeRequest;

void exchange_begin(KubeApi *api, Lifetime *lifetime, const ExchangeRequest *request, void *data);
