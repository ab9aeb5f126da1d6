/* An engine runs a task's runner on a site: as a plain process, or in a container. It is not a cloud; host.c
 * picks one for each task. Its operations have the contracts of a CloudType's. */
#pragma once

#include "cloud/cloud.h"

/* One operation on one task. It lives as long as its lifetime. */
typedef struct EngineCall {
    const Placement *placement;
    const JobSpec *spec; /* only for a start */
    Lifetime *lifetime;
    DoneCallback done;    /* private: see engine_finish() */
    ObserveCallback gone; /* instead, for `observe` */
    void *data;

    /* Of a task with an image, as the site had it just now. */
    const char *socket; /* of the Docker API, or NULL */
    bool claimed;
    bool released;
    bool refuses_limits; /* the engine could not start the container with them */
} EngineCall;

typedef struct Engine {
    void (*start)(EngineCall *call);
    void (*observe)(EngineCall *call);
    void (*signal)(EngineCall *call);
    void (*release)(EngineCall *call);
} Engine;

extern const Engine process_engine;
extern const Engine docker_engine; /* for Podman too */

/* To be freed. */
char *docker_container_name(const Task *task);

/* Each answers the call's maker; only a call's first answer counts. The first is a DoneCallback for the call.
 */
void engine_finish(void *data, const GError *error);
void engine_fail(EngineCall *call, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Does one of the link's operations on the task folder, and finishes the call with that. */
void engine_finish_by(EngineCall *call, LinkOperation operation);
/* Follows the task's records; the handlers get the call. */
void engine_follow_records(EngineCall *call, const LinkHandlers *handlers);
/* Finishes the call once a runner has claimed the task. */
void engine_finish_when_claimed(EngineCall *call);
/* Takes over the text, and frees it with the call. */
const char *engine_keep(EngineCall *call, char *text);
