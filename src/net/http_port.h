/* An HTTP server on a TCP port that comes and goes while the loop runs. Unlike http_server_listen() it does
 * not block, since it borrows its certificate. */
#pragma once

#include "net/certificate.h"
#include "net/http_server.h"

/* `address` is a numeric HOST:PORT. `certificate` may be NULL, and must outlive the server. */
HttpServer *http_port_open(const char *address, Certificate *certificate, bool is_behind_proxy,
                           HttpHandler handler, void *data, GError **error);
void http_port_close(HttpServer *server);
