#include "server/preflight.h"

#include "server/host_paths.h"

typedef struct Preflight {
    Call *call;
    DoneCallback done;
} Preflight;

static void check_paths(void *data)
{
    const Preflight *preflight = data;
    Call *call = preflight->call;
    const SubmitRequest *submission = call->state;
    /* An earlier job may make what is missing now. */
    if (submission->spec->check == 0 || submission->after)
        preflight->done(call, NULL);
    else
        host_paths_check(submission, call->lifetime, preflight->done, call);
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
        check_paths(preflight);
        return;
    }
    RoleList *roles = role_list_new(placed->spec);
    lifetime_on_end(call->lifetime, free_roles, roles);
    placed->cloud->type->refresh(placed->cloud, roles, placed->group, call->lifetime, check_paths, preflight);
}

json_t *preflight_describe_surroundings(const SubmitRequest *submission)
{
    const Cloud *cloud = submission->cloud;
    bool has_image = submission->spec->image || (cloud->framework && job_has_image(cloud->framework));
    return json_pack("{so sb sb sb so}", "cloud", json_from_bytes(cloud->config->name), "local",
                     cloud->type->is_submitters_machine && cloud_shows_host_files(cloud), "remote",
                     cloud_is_remote(cloud), "image", has_image, "setup",
                     json_from_bytes(cloud->config->setup));
}
