/* Accepts connections. */
#include "net/http_server.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "net/http_connection.h"

enum {
    HEAD_MILLISECONDS = 30 * 1000,
    BODY_MILLISECONDS = 120 * 1000,
    ACCEPT_PAUSE_MICROSECONDS = 100 * 1000,
};

static bool peer_is_this_user(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

static void on_acceptable(evutil_socket_t listener, short events G_GNUC_UNUSED, void *data)
{
    HttpServer *server = data;
    int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket >= 0) {
        HttpConnection *connection = http_connection_new(server, socket);
        if (!peer_is_this_user(socket))
            http_connection_refuse(connection, 403, ERROR_FAILED, "this server belongs to another user");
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

void http_server_set_time_limits(HttpServer *server, int64_t head_milliseconds, int64_t body_milliseconds)
{
    server->head_milliseconds = head_milliseconds;
    server->body_milliseconds = body_milliseconds;
}

void http_server_free(HttpServer *server)
{
    if (!server)
        return;
    event_free(server->acceptor);
    event_free(server->resumer);
    (void)close(server->listener);
    while (!g_queue_is_empty(&server->connections))
        http_connection_close(g_queue_peek_head(&server->connections));
    g_free(server);
}
