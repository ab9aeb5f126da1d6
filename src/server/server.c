/* Start-up and shutdown. */
#include "server/server.h"

#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "base/home.h"
#include "server/accounts/accounts.h"
#include "server/console/console.h"
#include "server/dispatch.h"
#include "server/files/gateway.h"
#include "server/files/quota.h"
#include "server/files/retention.h"
#include "server/images/catalog.h"
#include "server/jobs.h"
#include "server/pages/pages.h"
#include "server/queues/sharing.h"
#include "server/secrets/vault.h"
#include "server/systemd.h"
#include "server/users.h"
#include "wire/descriptor.h"

typedef struct Process {
    Server server;
    Ownership *ownership;
    HttpServer *http;
    HttpServer *team_http; /* on TCP, if any */
    GError *failure;       /* of the start-up step that was last awaited */
} Process;

static void prepare_process(void)
{
    (void)umask(077);
    /* The threads hand most of what they allocate to one another, so separate heaps would only hold more. */
    (void)mallopt(M_ARENA_MAX, 1);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Nothing waits for a link's process: its end shows on its socket. */
    (void)signal(SIGCHLD, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    systemd_take_address();
    /* Both are remembered on first use, which must come before there are threads. */
    (void)runner_path();
    (void)loop_base();
}

static void finish_step(void *data, const GError *error)
{
    Process *process = data;
    process->failure = error ? g_error_copy(error) : NULL;
    event_base_loopbreak(loop_base());
}

static bool await_step(Process *process, GError **error)
{
    event_base_dispatch(loop_base());
    if (!process->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&process->failure));
    return false;
}

static void use_new_room(void *data)
{
    const Server *server = data;
    if (server->jobs)
        jobs_schedule(server->jobs);
}

/* Only this machine must answer now; other clouds are reached when there is a reason. */
static bool open_clouds(Process *process, GError **error)
{
    Server *server = &process->server;
    for (guint index = 0; index < server->config->clouds->len; index++) {
        Cloud *cloud = cloud_new(server->config->clouds->pdata[index], use_new_room, server, error);
        if (!cloud)
            return false;
        g_ptr_array_add(server->clouds, cloud);
    }
    site_reach(server_own_site(server), server->lifetime, finish_step, process);
    return await_step(process, error);
}

static bool open_store(Process *process, GError **error)
{
    process->ownership = ownership_acquire(home_folder(), error);
    g_autofree char *blobs = server_blob_folder(PERSONAL_OWNER);
    Database *database =
        process->ownership && folder_make(blobs, error) ? database_open(home_folder(), error) : NULL;
    process->server.images = database ? images_load(&process->server, database, error) : NULL;
    if (!process->server.images) {
        g_clear_pointer(&database, database_close);
        return false;
    }
    process->server.vault = vault_load(database, error);
    process->server.store = store_new(database, process->ownership);
    return process->server.vault != NULL;
}

static struct sockaddr_un socket_address(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return address;
}

static bool check_not_running(const char *path, GError **error)
{
    struct sockaddr_un address = socket_address(path);
    AUTO_CLOSE probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return connect(probe, (struct sockaddr *)&address, sizeof address) < 0 ||
           error_set(error, ERROR_CONFLICT, "a server is already running for %s", home_folder());
}

static bool open_socket(Process *process, GError **error)
{
    const char *path = process->server.socket_path;
    struct sockaddr_un address = socket_address(path);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* We hold the home's lock, so a socket that is there is a dead server's. The umask keeps ours private. */
    (void)unlink(path);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        chmod(path, 0600) < 0 || listen(listener, SOMAXCONN) < 0) {
        error_set_errno(error, errno, "listen on %s", path);
        descriptor_close(&listener);
        return false;
    }
    process->http = http_server_new(listener, dispatch_request, &process->server);
    return true;
}

static bool open_accounts(Process *process, GError **error)
{
    process->server.accounts = accounts_new(&process->server, finish_step, process);
    return await_step(process, error);
}

static bool open_port(Process *process, GError **error)
{
    const TeamConfig *team = &process->server.config->team;
    process->server.console = console_new(&process->server, dispatch_request);
    if (!team->listen)
        return true;
    HttpListening listening = {team->listen, team->tls.certificate, team->tls.key,
                               .is_behind_proxy = team->behind_proxy == 1};
    process->team_http = http_server_listen(&listening, dispatch_request, &process->server, error);
    if (!process->team_http)
        g_prefix_error(error, "team: ");
    return process->team_http != NULL;
}

static bool open_files(Server *server, GError **error)
{
    retention_begin(server);
    server->gateway = gateway_new(server, error);
    return server->gateway != NULL;
}

static bool start(Process *process, GError **error)
{
    Server *server = &process->server;
    server->config = config_load(home_config_path(), error);
    server->socket_path = server->config ? home_socket_path(error) : NULL;
    if (!server->socket_path || !check_not_running(server->socket_path, error) ||
        !open_store(process, error) || !open_accounts(process, error) || !open_clouds(process, error))
        return false;
    server->sharing = sharing_new(server);
    server->quotas = quotas_new(server);
    server->jobs = jobs_new(server, finish_step, process);
    return await_step(process, error) && open_port(process, error) && pages_start(server, error) &&
           open_files(server, error) && open_socket(process, error);
}

static void stop_on_signal(evutil_socket_t number G_GNUC_UNUSED, short events G_GNUC_UNUSED,
                           void *data G_GNUC_UNUSED)
{
    event_base_loopexit(loop_base(), NULL);
}

static void serve(void)
{
    struct event *terminate = evsignal_new(loop_base(), SIGTERM, stop_on_signal, NULL);
    struct event *interrupt = evsignal_new(loop_base(), SIGINT, stop_on_signal, NULL);
    evsignal_add(terminate, NULL);
    evsignal_add(interrupt, NULL);
    systemd_report_ready();
    (void)malloc_trim(0);
    event_base_dispatch(loop_base());
    event_free(terminate);
    event_free(interrupt);
}

static void shut_down(Process *process)
{
    Server *server = &process->server;
    console_free(server->console);
    http_server_free(process->team_http);
    if (process->http) {
        (void)unlink(server->socket_path);
        http_server_free(process->http);
    }
    bool idle = process->http && jobs_are_settled(server->jobs);
    lifetime_end(server->lifetime);
    g_clear_pointer(&server->jobs, jobs_free);
    g_hash_table_unref(server->user_clouds);
    g_ptr_array_unref(server->clouds);
    g_clear_pointer(&server->sharing, sharing_free);
    g_clear_pointer(&server->accounts, accounts_free);
    g_hash_table_unref(server->blob_uses);
    images_free(server->images);
    users_free(server->users);
    g_clear_pointer(&server->store, store_free);
    vault_free(server->vault);
    /* From another host, jobs that still run here could only be mistaken for lost. */
    if (idle)
        ownership_renounce(process->ownership);
    ownership_free(process->ownership);
    g_clear_pointer(&server->config, config_free);
    g_free(server->socket_path);
}

static void free_cloud(void *cloud)
{
    cloud_free(cloud);
}

bool server_run(int ready, GError **error)
{
    prepare_process();
    Process process = {
        .server.lifetime = lifetime_new(),
        .server.clouds = g_ptr_array_new_with_free_func(free_cloud),
        .server.user_clouds = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
        .server.blob_uses = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .server.users = users_new(),
        .server.started_at = g_get_real_time(),
    };
    g_autoptr(GError) failure = NULL;
    bool started = start(&process, &failure);
    if (!started && ready >= 0)
        (void)write_all(ready, bytes_of_text(failure->message));
    descriptor_close(&ready);
    if (started)
        serve();
    shut_down(&process);
    if (!started)
        g_propagate_error(error, g_steal_pointer(&failure));
    return started;
}

bool server_check_host(GError **error)
{
    return ownership_check_host(home_folder(), error);
}

bool server_take_over(bool force, char **ret_previous, GError **error)
{
    return ownership_take_over(home_folder(), force, ret_previous, error);
}
