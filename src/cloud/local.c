/* The machine that the server runs on. Its link is a child process, which also starts the runners. */
#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "cloud/cloud.h"

/* Carries a caller's callback through a request on the link. */
typedef struct Relay {
    Cloud *cloud;
    DoneCallback done;
    ObserveCallback gone;
    void *data;
} Relay;

static Relay *relay_new(Lifetime *lifetime, Relay values)
{
    Relay *relay = lifetime_alloc(lifetime, sizeof values);
    *relay = values;
    return relay;
}

/* Returns 0 or an errno. */
static int spawn_on_socket(const char *const *arguments, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    pid_t child = 0;
    int result = posix_spawn(&child, arguments[0], &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

static int local_open_link(Cloud *cloud, GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_set_errno(error, errno, "create the link's socket");
        return -1;
    }
    const char *cgroup = cloud->config->cgroup;
    const char *arguments[] = {runner_path(), "serve", cgroup ? "--cgroup" : NULL, cgroup, NULL};
    int failure = spawn_on_socket(arguments, ends[1]);
    descriptor_close(&ends[1]);
    if (failure) {
        error_set_errno(error, failure, "start %s, which belongs beside stoker", runner_path());
        descriptor_close(&ends[0]);
    }
    return ends[0];
}

static void take_facts(void *data, Bytes reply, const GError *error)
{
    const Relay *relay = data;
    Cloud *cloud = relay->cloud;
    if (!error) {
        const CloudConfig *config = cloud->config;
        buffer_clear(&cloud->node);
        buffer_append(&cloud->node, reply.data, reply.size);
        cloud->capacity = (Resources){
            config->millicores != SPEC_UNSET ? config->millicores : message_number(reply, NODE_MILLICORES),
            config->memory != SPEC_UNSET ? config->memory : message_number(reply, NODE_MEMORY),
        };
        queue_set_pool(cloud->queue, config->name, cloud->capacity);
        g_free(cloud->base);
        cloud->base = g_strdup(home_folder());
    }
    relay->done(relay->data, error);
}

static void local_inspect(Cloud *cloud, Lifetime *lifetime, DoneCallback done, void *data)
{
    Buffer request = link_request(LINK_INSPECT, NULL);
    Relay *relay = relay_new(lifetime, (Relay){.cloud = cloud, .done = done, .data = data});
    link_ask(cloud->link, lifetime, &request, take_facts, relay);
}

static void local_start(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                        void *data)
{
    Buffer request = link_request(LINK_LAUNCH, placement->task_folder);
    link_do(cloud->link, lifetime, &request, done, data);
}

static LinkCall *local_start_held(Cloud *cloud, const Placement *placement, Lifetime *lifetime,
                                  DoneCallback done, void *data)
{
    Buffer request = link_request(LINK_LAUNCH, placement->task_folder);
    message_add_number(&request, REQUEST_HELD, 1);
    return link_do(cloud->link, lifetime, &request, done, data);
}

static void take_evidence(void *data, Bytes reply, const GError *error)
{
    const Relay *relay = data;
    relay->gone(relay->data, message_optional_text(reply, REPLY_TEXT), error);
}

static void local_observe(Cloud *cloud, const Placement *placement, Lifetime *lifetime, ObserveCallback gone,
                          void *data)
{
    Buffer request = link_request(LINK_OBSERVE, placement->task_folder);
    link_ask(cloud->link, lifetime, &request, take_evidence,
             relay_new(lifetime, (Relay){.gone = gone, .data = data}));
}

static void local_signal(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                         void *data)
{
    Buffer request = link_request(LINK_WAKE, placement->task_folder);
    link_do(cloud->link, lifetime, &request, done, data);
}

static void local_release(Cloud *cloud, const Placement *placement, Lifetime *lifetime, DoneCallback done,
                          void *data)
{
    Buffer request = link_request(LINK_RELEASE, placement->task_folder);
    link_do(cloud->link, lifetime, &request, done, data);
}

const CloudType local_cloud = {
    .name = "local",
    .is_submitters_machine = true,
    .open_link = local_open_link,
    .inspect = local_inspect,
    .start = local_start,
    .start_held = local_start_held,
    .observe = local_observe,
    .signal = local_signal,
    .release = local_release,
};
