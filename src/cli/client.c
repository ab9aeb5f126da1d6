#include "cli/client.h"

#include <string.h>

#include "base/home.h"
#include "base/text.h"
#include "cli/connect.h"
#include "cli/web_login.h"
#include "net/http_client.h"

#define API_ROOT "/api/v1"

enum {
    FIRST_ERROR_STATUS = 300,
    FIRST_GATEWAY_STATUS = 502,
    LAST_GATEWAY_STATUS = 504,
    /* With these pauses, a server that keeps failing is given up after about 20 seconds. */
    FAILURE_LIMIT = 50,
    PAUSE_STEP = 16 * 1000,
    /* A GET that lasted this long was waiting or following, so its failure is a first one. */
    HEALTHY_TRY_TIME = 2 * G_USEC_PER_SEC,
};

struct Client {
    const Login *login;
    /* One of these carries a remote connection. */
    SshSession *session;
    WebConnector *connector;
    const char *acts_for;
    bool has_connected;
    bool never_starts_server;
    char *socket_path;
    HttpClient *http;
    pid_t server;
    bool is_reading; /* the latest request was a GET */
};

typedef struct JsonCall {
    const char *method;
    const char *target;
    const json_t *body;
    json_t *answer;
} JsonCall;

Client *client_new(const Login *login)
{
    Client *client = g_new0(Client, 1);
    client->login = login;
    client->connector = login && url_is_web(login->url) ? web_connector_new(login) : NULL;
    return client;
}

void client_free(Client *client)
{
    if (!client)
        return;
    client_disconnect(client);
    g_clear_pointer(&client->connector, web_connector_free);
    g_free(client->socket_path);
    g_free(client);
}

void client_disconnect(Client *client)
{
    g_clear_pointer(&client->http, http_client_free);
    g_clear_pointer(&client->session, login_session_free);
    if (client->connector)
        web_connector_close(client->connector);
}

bool client_act_for(Client *client, const char *name, GError **error)
{
    if (name && (!*name || !text_is_printable(name)))
        return error_set(error, ERROR_USAGE, "--as takes a user's name");
    client->acts_for = name;
    return true;
}

bool client_is_remote(const Client *client)
{
    return client->login || client->acts_for;
}

const char *client_url(const Client *client)
{
    return client->login ? client->login->url : NULL;
}

const char *client_socket_path(const Client *client)
{
    return client->socket_path;
}

pid_t client_server_pid(const Client *client)
{
    return client->server;
}

static void use_connection(Client *client, int connection)
{
    g_autofree char *common =
        client->connector ? web_login_headers(client->login) : g_strdup("Host: stoker\r\n");
    g_autofree char *acting =
        client->acts_for ? g_strdup_printf("%sStoker-As: %s\r\n", common, client->acts_for) : NULL;
    client->http = http_client_new(connection);
    http_client_set_headers(client->http, acting ? acting : common);
}

static int open_remote(Client *client, GError **error)
{
    if (client->connector)
        return web_connector_open(client->connector, error);
    client->session = login_connect(client->login, error);
    return client->session ? g_steal_fd(&client->session->stream) : -1;
}

/* A host that cannot be reached is an error at once, but a command that is under way waits for the network.
 */
static bool connect_remote(Client *client, GError **error)
{
    g_autoptr(GError) failure = NULL;
    int connection = open_remote(client, &failure);
    if (connection < 0)
        return error_set(error, client->has_connected ? (ErrorCode)failure->code : ERROR_FAILED, "%s",
                         failure->message);
    use_connection(client, connection);
    client->has_connected = true;
    return true;
}

static bool connect_by(Client *client, int (*connect)(const char *, pid_t *, GError **), GError **error)
{
    if (client->http)
        return true;
    if (client->login)
        return connect_remote(client, error);
    g_free(client->socket_path);
    client->socket_path = home_socket_path(error);
    int connection = client->socket_path ? connect(client->socket_path, &client->server, error) : -1;
    if (connection >= 0)
        use_connection(client, connection);
    return connection >= 0;
}

bool client_connect_if_running(Client *client, GError **error)
{
    return connect_by(client, connect_if_running, error);
}

void client_never_start_server(Client *client)
{
    client->never_starts_server = true;
}

/* A server may start a process before it listens. */
static int connect_or_await(const char *socket_path, pid_t *ret_server, GError **error)
{
    int connection = connect_if_running(socket_path, ret_server, NULL);
    if (connection < 0)
        error_set(error, ERROR_UNREACHABLE, "the server does not listen at %s", socket_path);
    return connection;
}

bool client_exchange(Client *client, Exchange exchange, void *data, GError **error)
{
    for (unsigned failures = 0;; failures++) {
        g_autoptr(GError) failure = NULL;
        int64_t start = g_get_monotonic_time();
        client->is_reading = false;
        if (connect_by(client, client->never_starts_server ? connect_or_await : connect_or_start, &failure) &&
            exchange(client, data, &failure))
            return true;
        client_disconnect(client);

        bool lost = error_is(failure, ERROR_UNREACHABLE);
        if (lost && client->is_reading && g_get_monotonic_time() - start > HEALTHY_TRY_TIME)
            failures = 0;
        if (!(lost || error_is(failure, ERROR_BUSY)) || failures == FAILURE_LIMIT) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return false;
        }
        g_usleep(failures * PAUSE_STEP);
    }
}

static bool receive_body(Client *client, Receiver receive, void *data, GError **error)
{
    for (;;) {
        Bytes piece;
        if (!http_client_receive_piece(client->http, &piece, error))
            return false;
        if (piece.size == 0)
            return true;
        if (!receive(data, piece, error))
            return false;
    }
}

static bool append_piece(void *buffer, Bytes piece, GError **error G_GNUC_UNUSED)
{
    buffer_append(buffer, piece.data, piece.size);
    return true;
}

static json_t *receive_json(Client *client, GError **error)
{
    AUTO_BUFFER body = {0};
    if (!receive_body(client, append_piece, &body, error))
        return NULL;
    json_t *value = json_loadb(buffer_text(&body), body.size, 0, NULL);
    if (!value)
        error_set(error, ERROR_FAILED, "the server's answer is not JSON; try `stoker server restart`");
    return value;
}

/* Leaves the body to be read, unless it is the server's error. */
static bool receive_head(Client *client, GError **error)
{
    int status = 0;
    if (!http_client_receive_head(client->http, &status, error))
        return false;
    if (status < FIRST_ERROR_STATUS)
        return true;
    AUTO_BUFFER body = {0};
    if (!receive_body(client, append_piece, &body, error))
        return false;
    g_autoptr(json_t) answer = json_loadb(buffer_text(&body), body.size, 0, NULL);
    const json_t *refusal = json_object_get(answer, "error");
    g_autofree char *message = json_get_bytes(refusal, "message");
    /* A proxy answers so while the server behind it restarts. */
    bool is_away = status >= FIRST_GATEWAY_STATUS && status <= LAST_GATEWAY_STATUS;
    if (!message)
        return error_set(error, is_away ? ERROR_UNREACHABLE : ERROR_FAILED,
                         "the server answered with status %d", status);
    return error_set(error, error_code_from_name(json_get_text(refusal, "code")), "%s", message);
}

/* Takes `failure`, the error of sending. A server that refuses a request early closes the connection, which
 * fails the sending; its answer then says more. */
static bool await_answer(Client *client, GError *failure, GError **error)
{
    if (!failure || error_is(failure, ERROR_UNREACHABLE)) {
        g_clear_error(&failure);
        return receive_head(client, error);
    }
    g_propagate_error(error, failure);
    return false;
}

static bool request(Client *client, const char *method, const char *target, const json_t *body,
                    GError **error)
{
    g_autofree char *path = g_strconcat(API_ROOT, target, NULL);
    g_autofree char *text = body ? json_to_text(body) : NULL;
    GError *failure = NULL;
    client->is_reading = strcmp(method, "GET") == 0;
    (void)http_client_send(client->http, method, path, text ? "application/json" : NULL,
                           bytes_of_text(text ? text : ""), &failure);
    return await_answer(client, failure, error);
}

json_t *client_call_once(Client *client, const char *method, const char *target, const json_t *body,
                         GError **error)
{
    return request(client, method, target, body, error) ? receive_json(client, error) : NULL;
}

static bool exchange_json(Client *client, void *data, GError **error)
{
    JsonCall *call = data;
    call->answer = client_call_once(client, call->method, call->target, call->body, error);
    return call->answer != NULL;
}

json_t *client_call(Client *client, const char *method, const char *target, const json_t *body,
                    GError **error)
{
    JsonCall call = {.method = method, .target = target, .body = body};
    return client_exchange(client, exchange_json, &call, error) ? call.answer : NULL;
}

bool client_get_stream(Client *client, const char *target, Receiver receive, void *data, GError **error)
{
    return request(client, "GET", target, NULL, error) && receive_body(client, receive, data, error);
}

bool client_post_for_stream(Client *client, const char *target, Receiver receive, void *data, GError **error)
{
    return request(client, "POST", target, NULL, error) && receive_body(client, receive, data, error);
}

bool client_send_piece(Client *client, Bytes piece, GError **error)
{
    return http_client_send_piece(client->http, piece, error);
}

json_t *client_post_stream(Client *client, const char *target, Exchange send, void *data, GError **error)
{
    g_autofree char *path = g_strconcat(API_ROOT, target, NULL);
    GError *failure = NULL;
    client->is_reading = false;
    if (http_client_send_begin(client->http, "POST", path, "application/octet-stream", &failure) &&
        send(client, data, &failure))
        (void)client_send_piece(client, (Bytes){0}, &failure);
    return await_answer(client, failure, error) ? receive_json(client, error) : NULL;
}

int client_open_websocket(Client *client, const char *target, Buffer *early, GError **error)
{
    g_autofree char *path = g_strconcat(API_ROOT, target, NULL);
    GError *failure = NULL;
    (void)http_client_send_upgrade(client->http, path, &failure);
    if (!await_answer(client, failure, error))
        return -1;
    int connection = http_client_detach(client->http, early);
    g_clear_pointer(&client->http, http_client_free);
    return connection;
}
