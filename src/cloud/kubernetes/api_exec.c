/* A command in a pod, over a WebSocket whose messages each begin with the number of a stream. */
#include <errno.h>
#include <sys/socket.h>

#include "base/text.h"
#include "cloud/kubernetes/exchange.h"
#include "cloud/kubernetes/names.h"
#include "net/channel.h"
#include "net/websocket.h"

enum {
    MESSAGE_LIMIT = 4 * 1024 * 1024,
    INPUT_PIECE = 32 * 1024,
    BACKLOG_LIMIT = 512 * 1024,
    COMPLAINT_LIMIT = 600,
};

typedef enum RemoteStream {
    REMOTE_INPUT,
    REMOTE_OUTPUT,
    REMOTE_ERRORS,
    REMOTE_STATUS,
} RemoteStream;

typedef struct Relay {
    Lifetime *lifetime;
    LifetimeHook *hook; /* on the caller's */
    KubeExecCallback opened;
    DoneCallback ended;
    void *data;

    Stream *remote;
    WebSocket *socket;
    Channel *local;
    Buffer complaint; /* the end of standard error */
    json_t *status;
    bool is_over; /* no more will come from the command */
} Relay;

static void relay_free(void *data)
{
    Relay *relay = data;
    lifetime_end(relay->lifetime);
    websocket_free(relay->socket);
    channel_free(relay->local);
    buffer_clear(&relay->complaint);
    json_decref(relay->status);
    g_free(relay);
}

static void finish(Relay *relay)
{
    const char *words = json_get_text(relay->status, "message");
    const char *reason = words           ? words
                         : relay->status ? "the command in the pod has ended"
                                         : "the connection to the pod was lost";
    g_autofree char *complaint = g_strstrip(g_strdup(buffer_text(&relay->complaint)));
    g_autofree char *whole = g_strconcat(reason, *complaint ? ": " : "", complaint, NULL);
    g_autofree char *message = text_escape(whole);
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_UNREACHABLE, "%s", message);
    lifetime_forget(relay->hook);
    if (relay->ended && !channel_is_broken(relay->local))
        relay->ended(relay->data, error);
    relay_free(relay);
}

static void take_message(Relay *relay, Bytes message)
{
    if (message.size <= 1)
        return;
    Bytes content = bytes_after(message, 1);
    Buffer *complaint = &relay->complaint;
    if (message.data[0] == REMOTE_OUTPUT) {
        channel_send(relay->local, &content, 1);
    } else if (message.data[0] == REMOTE_ERRORS) {
        buffer_append(complaint, content.data, content.size);
        buffer_discard(complaint, complaint->size - MIN(complaint->size, (size_t)COMPLAINT_LIMIT));
    } else if (message.data[0] == REMOTE_STATUS && !relay->status) {
        relay->status = json_loadb((const char *)content.data, content.size, 0, NULL);
    }
}

static void flush(Relay *relay)
{
    Buffer *output = websocket_output(relay->socket);
    stream_send(relay->remote, buffer_bytes(output));
    buffer_discard(output, output->size);
}

static void move_output(Relay *relay)
{
    while (!relay->is_over && channel_backlog(relay->local) < BACKLOG_LIMIT) {
        Bytes input = stream_input(relay->remote);
        if (input.size == 0) {
            relay->is_over = stream_failure(relay->remote) != NULL;
            return;
        }
        relay->is_over = !websocket_receive(relay->socket, input);
        stream_consume(relay->remote, input.size);
        flush(relay);
        for (GBytes *message; (message = websocket_next_message(relay->socket)); g_bytes_unref(message))
            take_message(relay, (Bytes){g_bytes_get_data(message, NULL), g_bytes_get_size(message)});
    }
}

static void move_input(Relay *relay)
{
    while (!relay->is_over && stream_backlog(relay->remote) < BACKLOG_LIMIT) {
        Bytes input = channel_input(relay->local);
        if (input.size == 0)
            return;
        input.size = MIN(input.size, (size_t)INPUT_PIECE);
        websocket_send(relay->socket, REMOTE_INPUT, input);
        channel_consume(relay->local, input.size);
        flush(relay);
    }
}

static void move_bytes(void *data)
{
    Relay *relay = data;
    move_output(relay);
    move_input(relay);
    if (channel_is_broken(relay->local) || (relay->is_over && channel_backlog(relay->local) == 0))
        finish(relay);
}

static void fail_to_open(void *data, int status G_GNUC_UNUSED, json_t *reply G_GNUC_UNUSED,
                         const GError *error)
{
    Relay *relay = data;
    g_autoptr(GError) failure = error ? g_error_copy(error) : NULL;
    if (!failure)
        error_set(&failure, ERROR_FAILED, "the way to the API server does not carry WebSockets");
    lifetime_forget(relay->hook);
    relay->opened(relay->data, -1, failure);
    relay_free(relay);
}

static void take_stream(void *data, Stream *stream)
{
    Relay *relay = data;
    g_autoptr(GError) error = NULL;
    int ends[2];
    relay->socket = websocket_new(true, MESSAGE_LIMIT, &error);
    if (!error && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        error_set_errno(&error, errno, "make a socket");
    if (error) {
        fail_to_open(relay, 0, NULL, error);
        return;
    }
    relay->remote = stream;
    relay->local = channel_new(ends[0], move_bytes, relay);
    stream_set_listener(stream, move_bytes, relay);
    /* For what came with the answer. */
    lifetime_after(relay->lifetime, 0, move_bytes, relay);
    relay->opened(relay->data, ends[1], NULL);
}

void kube_exec(KubeApi *api, Lifetime *lifetime, const char *pod_path, const char *const *command,
               KubeExecCallback opened, DoneCallback ended, void *data)
{
    Relay *relay = g_new(Relay, 1);
    *relay =
        (Relay){lifetime_new(), lifetime_on_end(lifetime, relay_free, relay), opened, ended, .data = data};
    g_autoptr(GString) path = g_string_new(pod_path);
    g_string_append(path, "/exec?container=" CONTAINER_NAME "&stdin=true&stdout=true&stderr=true");
    for (const char *const *word = command; *word; word++) {
        g_string_append(path, "&command=");
        g_string_append_uri_escaped(path, *word, NULL, FALSE);
    }
    g_autofree char *upgrade = websocket_request_headers();
    g_autofree char *headers = g_strconcat(upgrade, "Sec-WebSocket-Protocol: v4.channel.k8s.io\r\n", NULL);
    ExchangeRequest request = {"GET", path->str, .headers = headers, .upgraded = take_stream,
                               .done = fail_to_open};
    exchange_begin(api, relay->lifetime, &request, relay);
}
