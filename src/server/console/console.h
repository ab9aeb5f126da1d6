/* The web console's files, and where a browser finds them (docs/console.md). It has no API of its own. */
#pragma once

#include "net/http_server.h"
#include "server/context.h"

/* For start-up, once the accounts are loaded. `handler` gets the server and each request on loopback. */
Console *console_new(Server *server, HttpHandler handler);
void console_free(Console *console);

/* Where the maker of this request reaches the console. If that takes a port on loopback, it is opened. */
char *console_origin(Console *console, const HttpRequest *request, GError **error);
