/* Accepts connections. */
#include "net/http_server.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "loop/workers.h"
#include "net/http_connection.h"
#include "net/peer.h"
#include "net/tcp.h"

enum {
    HEAD_MILLISECONDS = 30 * 1000,
    BODY_MILLISECONDS = 120 * 1000,
    ACCEPT_PAUSE_MICROSECONDS = 100 * 1000,
    /* On TCP. */
    CONNECTION_LIMIT = 4096,
    STRANGER_LIMIT = 512,
    STRANGER_LIMIT_OF_ADDRESS = 128,
};

typedef struct Arrival {
    HttpServer *server;
    int socket;
} Arrival;

static bool local_peer_is_this_user(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void admit_local(HttpServer *server, int socket)
{
    HttpConnection *connection = http_connection_new(server, socket);
    if (!local_peer_is_this_user(socket))
        http_connection_refuse(connection, 403, ERROR_FAILED, "this server belongs to another user");
}

static HttpConnection *find_oldest_idle(const HttpServer *server)
{
    for (const GList *item = server->connections.head; item; item = item->next) {
        if (!((const HttpConnection *)item->data)->request)
            return item->data;
    }
    return NULL;
}

/* The oldest stranger gives way, so that connections which say nothing cannot keep others out. */
static HttpConnection *find_one_too_many(HttpServer *server, const char *peer)
{
    HttpConnection *oldest = NULL;
    unsigned count = 0;
    for (const GList *item = server->strangers.tail; item && !server->is_behind_proxy; item = item->prev) {
        HttpConnection *stranger = item->data;
        if (g_str_equal(stranger->peer, peer)) {
            oldest = stranger;
            count++;
        }
    }
    if (count > STRANGER_LIMIT_OF_ADDRESS)
        return oldest;
    if (server->strangers.length > STRANGER_LIMIT)
        return g_queue_peek_head(&server->strangers);
    return server->connections.length > CONNECTION_LIMIT ? find_oldest_idle(server) : NULL;
}

static void admit_stranger(HttpServer *server, int socket)
{
    tcp_tune(socket);
    HttpConnection *connection = http_connection_new(server, socket);
    http_connection_suspect(connection, tcp_peer_address(socket));
    if (server->certificate)
        channel_secure(connection->channel, tls_accept(certificate_context(server->certificate)));
    HttpConnection *surplus = find_one_too_many(server, connection->peer);
    if (surplus)
        http_connection_close(surplus);
}

static bool check_arrival(void *task, GError **error)
{
    const Arrival *arrival = task;
    return peer_is_this_user(arrival->socket) || error_set(error, ERROR_FORBIDDEN, "it is another user");
}

static void admit_if_checked(void *data, const GError *error)
{
    Arrival *arrival = data;
    if (!error)
        admit_stranger(arrival->server, g_steal_fd(&arrival->socket));
}

static void arrival_free(void *data)
{
    Arrival *arrival = data;
    descriptor_close(&arrival->socket);
    g_free(arrival);
}

static void screen(HttpServer *server, int socket)
{
    Arrival *arrival = g_new(Arrival, 1);
    *arrival = (Arrival){server, socket};
    workers_run(server->screening, check_arrival, arrival, arrival_free, admit_if_checked, arrival);
}

static void on_acceptable(evutil_socket_t listener, short events G_GNUC_UNUSED, void *data)
{
    HttpServer *server = data;
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        (server->screening ? screen : server->is_on_tcp ? admit_stranger : admit_local)(server, socket);
    } else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        /* Out of descriptors or memory. The listener stays readable, so trying at once would spin. */
        event_del(server->acceptor);
        evtimer_add(server->resumer, &(struct timeval){.tv_usec = ACCEPT_PAUSE_MICROSECONDS});
    }
}

static void on_pause_over(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    HttpServer *server = data;
    event_add(server->acceptor, NULL);
}

HttpServer *http_server_new(int listener, HttpHandler handler, void *data)
{
    HttpServer *server = g_new(HttpServer, 1);
    *server = (HttpServer){
        .listener = listener,
        .acceptor = event_new(loop_base(), listener, EV_READ | EV_PERSIST, on_acceptable, server),
        .resumer = evtimer_new(loop_base(), on_pause_over, server),
        .handler = handler,
        .data = data,
    };
    http_server_set_time_limits(server, HEAD_MILLISECONDS, BODY_MILLISECONDS);
    evutil_make_socket_nonblocking(listener);
    event_add(server->acceptor, NULL);
    return server;
}

HttpServer *http_server_listen(const HttpListening *listening, HttpHandler handler, void *data,
                               GError **error)
{
    if (!listening->certificate && !listening->is_behind_proxy && tcp_is_exposed(listening->address)) {
        error_set(
            error, ERROR_INVALID,
            "%s can be reached from other machines, and passwords must not travel in the clear; set `tls`, or `behind_proxy: true` if a proxy adds TLS",
            listening->address);
        return NULL;
    }
    AUTO_CLOSE listener = tcp_listen(listening->address, error);
    if (listener < 0)
        return NULL;
    Certificate *certificate =
        listening->certificate ? certificate_load(listening->certificate, listening->key, error) : NULL;
    if (listening->certificate && !certificate)
        return NULL;
    HttpServer *server = http_server_new(g_steal_fd(&listener), handler, data);
    server->is_on_tcp = true;
    server->is_behind_proxy = listening->is_behind_proxy;
    server->certificate = certificate;
    server->screening = listening->is_private ? lifetime_new() : NULL;
    return server;
}

int http_server_port(const HttpServer *server)
{
    return tcp_port(server->listener);
}

void http_server_set_time_limits(HttpServer *server, int64_t head_milliseconds, int64_t body_milliseconds)
{
    server->head_milliseconds = head_milliseconds;
    server->body_milliseconds = body_milliseconds;
}

void http_server_free(HttpServer *server)
{
    if (!server)
        return;
    g_clear_pointer(&server->screening, lifetime_end);
    event_free(server->acceptor);
    event_free(server->resumer);
    (void)close(server->listener);
    while (!g_queue_is_empty(&server->connections))
        http_connection_close(g_queue_peek_head(&server->connections));
    certificate_free(server->certificate);
    g_free(server);
}
