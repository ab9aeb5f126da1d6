/* Picks a task's engine. The site remembers the choice, so an engine that comes or goes later changes
 * nothing. */
#include "cloud/host.h"

#include "cloud/container/engine.h"
#include "cloud/container/mounts.h"

typedef void (*EngineOperation)(EngineCall *call);

/* The operation is one of the two, by whether the task turns out to have a socket. */
typedef struct Choice {
    EngineCall call;
    EngineOperation with_socket;
    EngineOperation without;
} Choice;

#define CHOICE(operation, ...) ((Choice){{__VA_ARGS__}, docker_engine.operation, process_engine.operation})

static void take_engine(void *data, Bytes reply, const GError *error)
{
    Choice *choice = data;
    EngineCall *call = &choice->call;
    if (error) {
        engine_finish(call, error);
        return;
    }
    call->socket = engine_keep(call, g_strdup(message_optional_text(reply, REPLY_SOCKET)));
    call->claimed = message_number(reply, REPLY_CLAIMED);
    call->released = message_number(reply, REPLY_RELEASED);
    (call->socket ? choice->with_socket : choice->without)(call);
}

Buffer host_request_engine(const Site *site, const char *task_folder, const char *image)
{
    const CloudConfig *config = site->cloud->config;
    bool needs_apptainer = !site->cloud->type->runs_on_sites || (image && image_is_path(image));
    Buffer request = link_request(LINK_CHOOSE_ENGINE, task_folder);
    message_add_text(&request, REQUEST_NAME, needs_apptainer ? ENGINE_APPTAINER : config->engine);
    message_add_number(&request, REQUEST_ROOTLESS, site->cloud->identity != NULL);
    message_add_number(&request, REQUEST_ONLY_LOOK, image == NULL);
    if (config->engine_socket) {
        g_autofree char *socket = g_canonicalize_filename(config->engine_socket, site_fact(site, NODE_HOME));
        message_add_text(&request, REQUEST_SOCKET, socket);
    }
    return request;
}

static Buffer request_choice(const Placement *placement, const JobSpec *spec)
{
    Buffer request = host_request_engine(placement->site, placement->task_folder, spec->image);
    g_autoptr(GPtrArray) mounts = container_mounts(placement, spec);
    for (guint index = 0; index < mounts->len; index++)
        message_add_text(&request, REQUEST_SOURCE, ((const Mount *)mounts->pdata[index])->source);
    return request;
}

static void dispatch(Choice wanted)
{
    Choice *choice = lifetime_alloc(wanted.call.lifetime, sizeof(Choice));
    *choice = wanted;
    const EngineCall *call = &choice->call;
    const Placement *placement = call->placement;
    if (!placement->task->role->image) {
        choice->without(&choice->call);
        return;
    }
    Buffer request = call->spec ? request_choice(placement, call->spec)
                                : link_request(LINK_RECALL_ENGINE, placement->task_folder);
    link_ask(placement->site->link, call->lifetime, &request, take_engine, choice);
}

void host_start(const Placement *placement, const JobSpec *spec, Lifetime *lifetime, DoneCallback done,
                void *data)
{
    dispatch(CHOICE(start, placement, spec, lifetime, done, .data = data));
}

LinkCall *host_start_held(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    if (placement->task->role->image)
        return NULL;
    Buffer request = link_request(LINK_LAUNCH, placement->task_folder);
    message_add_number(&request, REQUEST_HELD, 1);
    return link_do(placement->site->link, lifetime, &request, done, data);
}

void host_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data)
{
    dispatch(CHOICE(observe, placement, NULL, lifetime, .gone = gone, .data = data));
}

void host_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    dispatch(CHOICE(signal, placement, NULL, lifetime, done, .data = data));
}

void host_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data)
{
    dispatch(CHOICE(release, placement, NULL, lifetime, done, .data = data));
}
