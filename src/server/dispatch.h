/* From a request to its route's handler. */
#pragma once

#include "net/http_server.h"

/* An HttpHandler; `server` is the Server. */
void dispatch_request(void *server, HttpRequest *request);
