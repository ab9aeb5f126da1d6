/* Runners that are the first process of a Docker or Podman container. It is named by the task's token, so
 * every operation finds it again. */
#include <inttypes.h>
#include <signal.h>

#include "cloud/container/docker_api.h"
#include "cloud/container/docker_image.h"
#include "cloud/container/docker_settings.h"
#include "cloud/container/engine.h"
#include "cloud/container/podman_settings.h"
#include "wire/record.h"
#include "wire/task.h"

#define NAME_PREFIX "stoker-"
/* What runc says to a user for whom systemd has started no manager. */
#define NO_USER_MANAGER "no permission is granted for cgroups"
#define LINGER_FIX "; an administrator can run `loginctl enable-linger` for the account"

enum {
    LOG_FRAME_HEADER_SIZE = 8,
    KILLED_STATUS = 128 + SIGKILL,
};

/* An engine goes on creating when its client has left, so this outlasts the call, to remove the result. */
typedef struct Creation {
    Lifetime *lifetime;
    LifetimeHook *hook; /* on the cloud's */
    Link *link;
    char *socket;
    char *container;
    Lifetime *of_call;
    EngineCall *call;
    DockerCallback done;
} Creation;

char *docker_container_name(const Task *task)
{
    return g_strconcat(NAME_PREFIX, task->token, NULL);
}

/* `request.target` is what follows the container's path. */
static void ask(EngineCall *call, DockerRequest request, DockerCallback done)
{
    g_autofree char *target =
        g_strconcat("/containers/" NAME_PREFIX, call->placement->task->token, request.target, NULL);
    request.target = target;
    docker_call(call->placement->site->link, call->socket, call->lifetime, &request, done, call);
}

static void post(EngineCall *call, const char *action, DockerCallback done)
{
    ask(call, (DockerRequest){.method = "POST", .target = action}, done);
}

static void await_exit(EngineCall *call, DockerCallback done)
{
    ask(call, (DockerRequest){.method = "POST", .target = "/wait", .may_take_long = true}, done);
}

/* Finishes the call, and returns false, unless the engine has agreed. */
static bool check(EngineCall *call, const DockerReply *reply, const GError *error, const char *verb)
{
    if (error)
        engine_finish(call, error);
    else if (reply->refusal)
        engine_fail(call, "cannot %s the container of %s: %s%s", verb, call->placement->task->role->image,
                    reply->refusal, strstr(reply->refusal, NO_USER_MANAGER) ? LINGER_FIX : "");
    return !error && !reply->refusal;
}

/* Creating */

static void creation_free(void *data)
{
    Creation *creation = data;
    lifetime_end(creation->lifetime);
    lifetime_unref(creation->of_call);
    g_free(creation->socket);
    g_free(creation->container);
    g_free(creation);
}

static void end_creation(void *data, const DockerReply *reply, const GError *error)
{
    Creation *creation = data;
    lifetime_forget(creation->hook);
    if (!lifetime_is_over(creation->of_call))
        creation->done(creation->call, reply, error);
    creation_free(creation);
}

static void take_creation(void *data, const DockerReply *reply, const GError *error)
{
    Creation *creation = data;
    if (error || !lifetime_is_over(creation->of_call))
        end_creation(creation, reply, error);
    else /* without force, which spares one that has been started since */
        docker_call(creation->link, creation->socket, creation->lifetime,
                    &(DockerRequest){.method = "DELETE", .target = creation->container}, end_creation,
                    creation);
}

static void create(EngineCall *call, Image image, DockerCallback done)
{
    const Placement *placement = call->placement;
    Creation *creation = g_new(Creation, 1);
    *creation = (Creation){
        .lifetime = lifetime_new(),
        .hook = lifetime_on_end(placement->site->cloud->lifetime, creation_free, creation),
        .link = placement->site->link,
        .socket = g_strdup(call->socket),
        .container = g_strconcat("/containers/" NAME_PREFIX, placement->task->token, "?v=1", NULL),
        .of_call = lifetime_ref(call->lifetime),
        .call = call,
        .done = done,
    };
    g_autofree char *name = docker_container_name(placement->task);
    g_autofree char *target = g_strconcat("/containers/create?name=", name, NULL);
    g_autoptr(json_t) settings = docker_container_settings(placement, call->spec, image);
    if (call->refuses_limits)
        docker_drop_limits(settings);
    g_autoptr(json_t) own = image.is_in_podman && podman_needs_own_settings(settings)
                                ? podman_container_settings(settings, name)
                                : NULL;
    DockerRequest request = {.method = "POST",
                             .target = own ? PODMAN_CREATE_TARGET : target,
                             .body = own ? own : settings,
                             .may_take_long = true};
    docker_call(creation->link, call->socket, creation->lifetime, &request, take_creation, creation);
}

/* Starting */

static void fail_with_output(void *call, const DockerReply *reply, const GError *error)
{
    AUTO_BUFFER output = {0};
    Bytes rest = error || reply->refusal ? (Bytes){0} : reply->body;
    while (rest.size > LOG_FRAME_HEADER_SIZE) {
        uint32_t size = 0;
        memcpy(&size, rest.data + LOG_FRAME_HEADER_SIZE - sizeof size, sizeof size);
        rest = bytes_after(rest, LOG_FRAME_HEADER_SIZE);
        size_t present = MIN((size_t)GUINT32_FROM_BE(size), rest.size);
        buffer_append(&output, rest.data, present);
        rest = bytes_after(rest, present);
    }
    engine_fail(call, "the container of %s ended at once: %s",
                ((EngineCall *)call)->placement->task->role->image,
                output.size > 0 ? buffer_text(&output) : "it printed nothing");
}

/* If the claim was only a moment behind, no harm is done: the task folder has the last word. */
static void note_early_exit(void *call, const DockerReply *reply, const GError *error)
{
    if (check(call, reply, error, "watch"))
        ask(call, (DockerRequest){.method = "GET", .target = "/logs?stderr=1&stdout=1&tail=5"},
            fail_with_output);
}

static void start_container(EngineCall *call);

static void start_again(void *call, const DockerReply *reply, const GError *error)
{
    if (check(call, reply, error, "replace"))
        start_container(call);
}

/* Without root, an engine has only the controllers that were delegated to its user. The runner then samples.
 */
static bool retry_without_limits(EngineCall *call, const DockerReply *reply)
{
    const char *refusal = reply && reply->refusal ? reply->refusal : "";
    if (call->refuses_limits || (call->spec->millicores <= 0 && call->spec->memory <= 0) ||
        (!strstr(refusal, "cgroup") && !strstr(refusal, "cpu.max") && !strstr(refusal, "memory.")))
        return false;
    call->refuses_limits = true;
    ask(call, (DockerRequest){.method = "DELETE", .target = "?v=1"}, start_again);
    return true;
}

static void await_claim(void *call, const DockerReply *reply, const GError *error)
{
    if (retry_without_limits(call, reply))
        return;
    if (!check(call, reply, error, "start"))
        return;
    engine_finish_when_claimed(call);
    await_exit(call, note_early_exit);
}

static void start_created(void *call, const DockerReply *reply, const GError *error)
{
    /* Podman has no status of its own for a name that is taken. */
    bool exists = !error && reply->refusal &&
                  (reply->status == HTTP_CONFLICT || strstr(reply->refusal, "already in use"));
    if (exists || check(call, reply, error, "create"))
        post(call, "/start", await_claim);
}

static void create_for_job(EngineCall *call, Image image)
{
    create(call, image, start_created);
}

static void start_container(EngineCall *call)
{
    docker_obtain_image(call, create_for_job);
}

/* A memory limit that was put off. Until it is set, or if it cannot be, the runner's sampling keeps it. */

static void ignore_reply(void *call G_GNUC_UNUSED, const DockerReply *reply G_GNUC_UNUSED,
                         const GError *error G_GNUC_UNUSED)
{
}

static void limit_memory_as_old_podman_does(void *data, const DockerReply *reply, const GError *error)
{
    EngineCall *call = data;
    if (error || reply->status != HTTP_NOT_FOUND)
        return;
    json_int_t limit = docker_memory_limit(call->placement->task->role->memory);
    g_autoptr(json_t) body = json_pack("{s{sI sI}}", "memory", "limit", limit, "swap", limit);
    g_autofree char *target =
        g_strconcat("/v4.3.0/libpod/containers/" NAME_PREFIX, call->placement->task->token, "/update", NULL);
    docker_call(call->placement->site->link, call->socket, call->lifetime,
                &(DockerRequest){.method = "POST", .target = target, .body = body}, ignore_reply, call);
}

static void limit_memory_once_running(void *data, Bytes records)
{
    EngineCall *call = data;
    for (Bytes record = {0}; record_take(&records, &record);) {
        if (!g_str_equal(message_text(record, RUNNING_MEMORY_METHOD), "sampling"))
            continue;
        json_int_t limit = docker_memory_limit(call->placement->task->role->memory);
        g_autoptr(json_t) body = json_pack("{sI sI}", "Memory", limit, "MemorySwap", limit);
        ask(call, (DockerRequest){.method = "POST", .target = "/update", .body = body},
            limit_memory_as_old_podman_does);
    }
}

/* Observing and signalling */

static void report_exit(void *data, const DockerReply *reply, const GError *error)
{
    EngineCall *call = data;
    if (!error && reply->status == HTTP_NOT_FOUND) {
        call->gone(call->data, "its container was removed from outside", NULL);
    } else if (check(call, reply, error, "watch")) {
        int64_t status = json_get_number(reply->json, "StatusCode");
        g_autofree char *evidence = status == KILLED_STATUS
                                        ? g_strdup("its container was killed")
                                        : g_strdup_printf("its container ended with status %" PRId64, status);
        call->gone(call->data, evidence, NULL);
    }
}

static void observe_container(EngineCall *call)
{
    if (!call->claimed) {
        engine_finish(call, NULL);
        return;
    }
    if (call->placement->task->role->memory > 0)
        engine_follow_records(call, &(LinkHandlers){.data = limit_memory_once_running});
    await_exit(call, report_exit);
}

static void finish_signal(void *call, const DockerReply *reply, const GError *error)
{
    bool has_ended = !error && (reply->status == HTTP_NOT_FOUND || reply->status == HTTP_CONFLICT);
    if (has_ended || check(call, reply, error, "signal"))
        engine_finish(call, NULL);
}

/* A runner reads its orders when it has claimed its task. */
static void signal_container(EngineCall *call)
{
    if (call->claimed)
        post(call, "/kill?signal=SIGUSR1", finish_signal);
    else
        engine_finish(call, NULL);
}

/* Releasing */

static void finish_release(void *data, const DockerReply *reply, const GError *error)
{
    EngineCall *call = data;
    /* Nothing can run any more in a task that was never claimed, so a broken engine must not hold it up. */
    bool is_gone = error ? !call->claimed && !error_is(error, ERROR_UNREACHABLE)
                         : !call->claimed || reply->status == HTTP_NOT_FOUND;
    if (is_gone || check(call, reply, error, "remove"))
        engine_finish_by(call, LINK_RELEASE);
}

static void remove_container(EngineCall *call)
{
    ask(call, (DockerRequest){.method = "DELETE", .target = "?force=1&v=1"}, finish_release);
}

static void remove_swept(void *call, const DockerReply *reply G_GNUC_UNUSED, const GError *error)
{
    if (error)
        engine_finish(call, error);
    else
        remove_container(call);
}

static void await_sweep(void *call, const DockerReply *reply, const GError *error)
{
    if (error || reply->refusal)
        remove_swept(call, reply, error);
    else
        await_exit(call, remove_swept);
}

static void start_sweep(void *call, const DockerReply *reply G_GNUC_UNUSED, const GError *error)
{
    if (error)
        engine_finish(call, error);
    else
        post(call, "/start", await_sweep);
}

/* After a runner that died, only root can give the user the job's files. So the container runs once more, or
 * a new one if it is gone: that runner finds the task claimed, and only cleans up. */
static void release_container(EngineCall *call)
{
    if (call->claimed && !call->released)
        create(call, (Image){0}, start_sweep);
    else
        remove_container(call);
}

const Engine docker_engine = {start_container, observe_container, signal_container, release_container};
