/* Calls to the Docker API, which Podman serves too. Each is one HTTP request on a tunnel of its own. */
#pragma once

#include "base/json.h"
#include "cloud/link.h"

enum {
    HTTP_NOT_FOUND = 404,
    HTTP_CONFLICT = 409,
};

typedef struct DockerRequest {
    const char *method;
    const char *target;
    const json_t *body;
    const char *registry_login; /* the value of X-Registry-Auth */
    bool may_take_long;         /* else it has a time limit */
    /* Gets each line of a successful answer as it arrives, and must not end the lifetime. */
    void (*take_line)(void *data, const json_t *line);
} DockerRequest;

typedef struct DockerReply {
    int status;
    bool from_podman;
    Bytes body;
    const json_t *json;  /* the body, or NULL */
    const char *refusal; /* the engine's words if the status is 400 or more; else NULL */
} DockerReply;

/* With an error the engine gave no answer, and there is no reply. */
typedef void (*DockerCallback)(void *data, const DockerReply *reply, const GError *error);

/* The request need not outlast the call. */
void docker_call(Link *link, const char *socket, Lifetime *lifetime, const DockerRequest *request,
                 DockerCallback done, void *data);
