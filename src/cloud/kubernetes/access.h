/* How the API server is reached and who we are there, kept fresh. Only this folder's client uses it. */
#pragma once

#include "cloud/kubernetes/api.h"
#include "net/stream.h"

typedef struct Access {
    char *source; /* the kubeconfig */
    char *server; /* its URL, with no password */
    Endpoint endpoint;
    char *prefix;  /* of every path */
    char *headers; /* whole lines, for every request */
    int64_t expiry;
} Access;

/* NULL if there is none, or it has expired. Valid until control returns to the loop. */
const Access *access_find(const KubeApi *api);
/* The one that was loaded last, however old. */
const Access *access_latest(const KubeApi *api);
/* Reads the kubeconfig and runs its plug-in, once for all who ask meanwhile. */
void access_load(KubeApi *api, Lifetime *lifetime, DoneCallback done, void *data);
/* For one that has not worked. */
void access_expire(KubeApi *api);
