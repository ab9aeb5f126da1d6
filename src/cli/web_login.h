/* The part of a login (cli/login.h) that is for a team's server, which is reached by HTTPS. */
#pragma once

#include "cli/login.h"

typedef struct WebConnector WebConnector;

bool url_is_web(const char *url);
/* With neither user nor token. `authority_file` may be NULL. Plain HTTP is refused unless it is to this
 * machine. */
Login *web_login_new(const char *url, const char *authority_file, GError **error);
/* Lets STOKER_URL, STOKER_TOKEN and STOKER_CA_FILE replace or change the login, which may be NULL. */
bool web_login_read_environment(Login **login, GError **error);

/* Makes one connection at a time. The login must outlast it. */
WebConnector *web_connector_new(const Login *login);
void web_connector_free(WebConnector *connector);
/* Returns a socket that speaks plain HTTP, or -1. */
int web_connector_open(WebConnector *connector, GError **error);
void web_connector_close(WebConnector *connector);
/* The lines that every request has. */
char *web_login_headers(const Login *login);
