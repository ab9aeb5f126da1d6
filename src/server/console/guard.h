/* Keeps other sites from using a browser against the server. Jobs' pages are among them, although a browser
 * takes another port of this host for the same site. The unix socket is out of a browser's reach. */
#pragma once

#include "net/http_server.h"
#include "spec/team_config.h"

/* Refuses a Host that may be a stranger's name for this machine, as in DNS rebinding. */
bool guard_check_host(const TeamConfig *team, const HttpRequest *request, GError **error);
/* Refuses what a browser sends for a page of another origin. */
bool guard_check_origin(const TeamConfig *team, const HttpRequest *request, GError **error);
/* For the API's answers, which may hold users' bytes: a browser is not to run, guess, lend or keep them. */
void guard_mark_as_data(HttpRequest *request);

/* SCHEME://HOST, as the client sees it. */
char *request_origin(const HttpRequest *request);
