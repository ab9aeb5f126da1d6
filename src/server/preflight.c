#include "server/preflight.h"

#include "server/submit_request.h"

typedef struct Preflight {
    Call *call;
    DoneCallback done;
} Preflight;

static void finish(void *data)
{
    const Preflight *preflight = data;
    preflight->done(preflight->call, NULL);
}

static void free_roles(void *roles)
{
    role_list_free(roles);
}

void preflight_run(Call *call, DoneCallback done)
{
    const SubmitRequest *submission = call->state;
    /* It is the framework that asks the cloud for room. */
    const SubmitRequest *placed = submission->own_framework ? submission->own_framework : submission;
    Preflight *preflight = lifetime_alloc(call->lifetime, sizeof(Preflight));
    *preflight = (Preflight){call, done};
    if (!placed->cloud->type->refresh) {
        finish(preflight);
        return;
    }
    RoleList *roles = role_list_new(placed->spec);
    lifetime_on_end(call->lifetime, free_roles, roles);
    placed->cloud->type->refresh(placed->cloud, roles, placed->group, call->lifetime, finish, preflight);
}
