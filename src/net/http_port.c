#include "net/http_port.h"

#include "net/http_connection.h"
#include "net/tcp.h"

HttpServer *http_port_open(const char *address, Certificate *certificate, bool is_behind_proxy,
                           HttpHandler handler, void *data, GError **error)
{
    int listener = tcp_listen(address, error);
    if (listener < 0)
        return NULL;
    HttpServer *server = http_server_new(listener, handler, data);
    server->is_on_tcp = true;
    server->is_behind_proxy = is_behind_proxy;
    server->certificate = certificate;
    return server;
}

void http_port_close(HttpServer *server)
{
    if (server)
        server->certificate = NULL;
    http_server_free(server);
}
