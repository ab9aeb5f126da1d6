/* The API as commands use it. The first request connects, and starts the server if none runs. Requests are
 * safe to repeat, so one that meets a lost connection or a busy server is made again, up to a limit. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/json.h"
#include "cli/login.h"
#include "wire/buffer.h"

typedef struct Client Client;

/* `login` must outlive it; with NULL it talks to the server of this machine. */
Client *client_new(const Login *login);
void client_free(Client *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Client, client_free)

/* Makes every request for that user, as only an administrator may. `name` must outlive the client. */
bool client_act_for(Client *client, const char *name, GError **error);

/* Whether jobs run on another machine or as another user, and so have neither this one's files nor its
 * environment. */
bool client_is_remote(const Client *client);
/* Of the login; NULL without one. */
const char *client_url(const Client *client);

/* For a process of the server's own, which must not bring it back. */
void client_never_start_server(Client *client);
/* Connects without starting a server; if none runs, the error is ERROR_NOT_FOUND. Follow it with
 * client_call_once(), since any other request may start one. */
bool client_connect_if_running(Client *client, GError **error);
void client_disconnect(Client *client);
/* Both are known once a connection has been made, unless it is remote. */
const char *client_socket_path(const Client *client);
pid_t client_server_pid(const Client *client);

/* `target` is what follows /api/v1, percent-encoded. `body` may be NULL. */
json_t *client_call(Client *client, const char *method, const char *target, const json_t *body,
                    GError **error);
json_t *client_call_once(Client *client, const char *method, const char *target, const json_t *body,
                         GError **error);

/* Requests that belong together, or whose bodies are streams. `exchange` is run anew for each try, so it
 * keeps in `data` what it needs to resume. The functions after this one are for use inside it. */
typedef bool (*Exchange)(Client *client, void *data, GError **error);
bool client_exchange(Client *client, Exchange exchange, void *data, GError **error);

/* Hands each piece of the answer's body to `receive` as it arrives. */
typedef bool (*Receiver)(void *data, Bytes piece, GError **error);
bool client_get_stream(Client *client, const char *target, Receiver receive, void *data, GError **error);
bool client_post_for_stream(Client *client, const char *target, Receiver receive, void *data, GError **error);
/* Posts whatever `send` gives to client_send_piece(). */
json_t *client_post_stream(Client *client, const char *target, Exchange send, void *data, GError **error);
bool client_send_piece(Client *client, Bytes piece, GError **error);
/* Returns the connection as a WebSocket, or -1; `early` gets what has already arrived on it. Once it is
 * closed, call client_disconnect(). */
int client_open_websocket(Client *client, const char *target, Buffer *early, GError **error);
