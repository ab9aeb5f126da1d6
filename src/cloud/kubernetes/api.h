/* A client of one cluster's API server. Callbacks come from the loop, never from inside one of these calls,
 * and not after the lifetime has ended. Arguments are copied.
 *
 * Errors name the cause and never hold a credential. ERROR_UNREACHABLE is what time may mend: the network, a
 * 5xx, a 429 that outlasts the back-off. Then ERROR_NOT_FOUND is 404, ERROR_CONFLICT 409, ERROR_INVALID 400
 * and 422, ERROR_TOO_LARGE 413, and ERROR_FAILED the rest: a bad kubeconfig or certificate, 401, 403. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "loop/lifetime.h"

typedef struct KubeApi KubeApi;

/* Reads nothing yet: a bad kubeconfig is the error of every call, until it is mended. With no `kubeconfig` it
 * is $KUBECONFIG, ~/.kube/config or the pod's service account. */
KubeApi *kube_api_new(const char *kubeconfig);
/* The lifetimes of all its calls must have ended. */
void kube_api_free(KubeApi *api);
/* For the calls from now on. Until then, and with NULL, it is the current one. */
void kube_api_use_context(KubeApi *api, const char *context);

/* `reply` is borrowed, and NULL with an error. */
typedef void (*KubeReplyCallback)(void *data, json_t *reply, const GError *error);

/* `path` may have a query, already escaped. `body` is borrowed, or NULL; that of a PATCH is a JSON merge
 * patch. `done` may be NULL. */
void kube_request(KubeApi *api, Lifetime *lifetime, const char *method, const char *path, const json_t *body,
                  KubeReplyCallback done, void *data);

/* Objects are borrowed. A handler may end the lifetime. */
typedef struct KubeWatchHandlers {
    /* Between these two, `changed` is told of all that there is: at first, and whenever the watch cannot be
     * resumed. A list may be begun again before it is whole. The first may be NULL. */
    Callback listing;
    Callback listed;
    void (*changed)(void *data, json_t *object, bool is_deleted);
    /* May be NULL. A try has failed, and another follows after a pause; NULL once one has worked again. */
    DoneCallback troubled;
} KubeWatchHandlers;

/* Lists a collection, and follows it until the lifetime ends. `path` may have selectors as its query. */
void kube_watch(KubeApi *api, Lifetime *lifetime, const char *path, const KubeWatchHandlers *handlers,
                void *data);

/* Hands over a socket that is the command's standard input and output, unless there is an error. */
typedef void (*KubeExecCallback)(void *data, int descriptor, const GError *error);

/* Runs a command in Stoker's container of the pod at `pod_path`. Bytes are relayed, with back-pressure, until
 * either end closes or the lifetime ends. If the command or the connection ends first, `ended` (may be NULL)
 * hears of it before the socket closes: the error has the server's words and the end of standard error. */
void kube_exec(KubeApi *api, Lifetime *lifetime, const char *pod_path, const char *const *command,
               KubeExecCallback opened, DoneCallback ended, void *data);
