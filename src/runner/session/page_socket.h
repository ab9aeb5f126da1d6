/* The way to the page that a task serves (wire/page.h). */
#pragma once

#include "runner/system/failure.h"

/* For a session's process. It blocks while the page's server is starting, and returns the connection or -1.
 */
int page_socket_connect(const char *scratch, Failure *failure);
