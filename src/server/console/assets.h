/* Serving the console's files. They come from the program itself (cmake/console.cmake), or for development
 * from the folder in STOKER_CONSOLE_FOLDER. */
#pragma once

#include "net/http_server.h"

/* Fails, saying so, if the program was built without them. */
bool assets_check(GError **error);
/* Whether the request is for one. Any path outside the API is, since each view of the console has its own. */
bool assets_are_asked_for(const HttpRequest *request);
void assets_serve(HttpRequest *request);
