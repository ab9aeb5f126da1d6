/* A login: the choice of a server on another machine. One's own is reached by running `stoker` there over
 * ssh, and a team's as in cli/web_login.h. */
#pragma once

#include "net/ssh.h"

/* Makes one command ignore the login. */
#define LOGIN_BYPASS_FLAG "--here"
/* What `stoker server proxy` reports before it relays; or else the second, and an error's text. */
#define PROXY_READY "ready"
#define PROXY_REFUSED "refused "

typedef struct Login {
    char *url; /* ssh://[USER@]HOST[:PORT], which ssh takes as it is; or https://HOST[:PORT] */

    char **ssh_options;
    char *program;     /* NULL to search for it */
    char *home;        /* its STOKER_HOME; NULL for the default there */
    char *shared_home; /* ours, if another host serves it: the default there, if it has that folder too */

    char *user;
    char *token;
    char *authority; /* PEM; NULL for the system's */
} Login;

void login_free(Login *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Login, login_free)

/* A login is of one home on one host, since the host that it names may share the home. NULL is none. */
bool login_load(Login **ret_login, GError **error);
bool login_save(const Login *login, GError **error);

/* The rest is for ssh. */
bool login_sign_in(const Login *login, GError **error);
void login_sign_out(const Login *login);

/* A session whose stream leads to the server there, which is started if need be. */
SshSession *login_connect(const Login *login, GError **error);
void login_session_free(SshSession *session);
/* Runs a command there, with its output here. */
bool login_run(const Login *login, const char *command, char **words, int *ret_status, GError **error);
/* The same with this terminal as its own, so that it can ask questions. */
bool login_run_on_terminal(const Login *login, const char *command, char **words, int *ret_status,
                           GError **error);
