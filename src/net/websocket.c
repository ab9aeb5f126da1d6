/* The only file that knows wslay. It has no static archive, and every shared library slows every command, so
 * it is loaded when it is first needed. */
#include "net/websocket.h"

#include <sys/random.h>
#include <wslay/wslay.h>

#include "base/library.h"

/* The functions in use, without their prefix "wslay_event_". */
// clang-format off
#define WSLAY_FUNCTIONS(EACH) \
    EACH(config_set_max_recv_msg_length) \
    EACH(context_client_init) \
    EACH(context_free) \
    EACH(context_server_init) \
    EACH(queue_close) \
    EACH(queue_msg) \
    EACH(recv) \
    EACH(send) \
    EACH(set_error) \
    EACH(want_read)
// clang-format on

static struct {
#define DECLARE(name) __typeof__(wslay_event_##name) *name;
    WSLAY_FUNCTIONS(DECLARE)
#undef DECLARE
} wslay;

#define ENTRY(name) {"wslay_event_" #name, &wslay.name},
static const LibraryFunction functions[] = {WSLAY_FUNCTIONS(ENTRY){0}};
#undef ENTRY

struct WebSocket {
    wslay_event_context_ptr context;
    Bytes input; /* during websocket_receive() */
    GQueue messages;
    Buffer output;
};

static bool load_wslay(GError **error)
{
    static bool loaded;
    if (!loaded)
        loaded = library_load("libwslay.so.1", functions, "terminals and tunnels need libwslay1", error);
    return loaded;
}

static ssize_t give_input(wslay_event_context_ptr context, uint8_t *data, size_t room,
                          int flags G_GNUC_UNUSED, void *user)
{
    WebSocket *socket = user;
    size_t size = MIN(room, socket->input.size);
    if (size == 0) {
        wslay.set_error(context, WSLAY_ERR_WOULDBLOCK);
        return -1;
    }
    memcpy(data, socket->input.data, size);
    socket->input = bytes_after(socket->input, size);
    return (ssize_t)size;
}

static ssize_t take_output(wslay_event_context_ptr context G_GNUC_UNUSED, const uint8_t *data, size_t size,
                           int flags G_GNUC_UNUSED, void *user)
{
    buffer_append(websocket_output(user), data, size);
    return (ssize_t)size;
}

static int make_mask(wslay_event_context_ptr context G_GNUC_UNUSED, uint8_t *mask, size_t size,
                     void *user G_GNUC_UNUSED)
{
    return getrandom(mask, size, 0) == (ssize_t)size ? 0 : -1;
}

static void take_message(wslay_event_context_ptr context G_GNUC_UNUSED,
                         const struct wslay_event_on_msg_recv_arg *message, void *user)
{
    WebSocket *socket = user;
    if (message->opcode == WSLAY_BINARY_FRAME)
        g_queue_push_tail(&socket->messages, g_bytes_new(message->msg, message->msg_length));
}

WebSocket *websocket_new(bool is_client, size_t limit, GError **error)
{
    static const struct wslay_event_callbacks callbacks = {
        .recv_callback = give_input,
        .send_callback = take_output,
        .genmask_callback = make_mask,
        .on_msg_recv_callback = take_message,
    };
    if (!load_wslay(error))
        return NULL;
    WebSocket *socket = g_new0(WebSocket, 1);
    if ((is_client ? wslay.context_client_init : wslay.context_server_init)(&socket->context, &callbacks,
                                                                            socket) != 0)
        g_error("out of memory");
    wslay.config_set_max_recv_msg_length(socket->context, limit);
    return socket;
}

void websocket_free(WebSocket *socket)
{
    if (!socket)
        return;
    wslay.context_free(socket->context);
    g_queue_clear_full(&socket->messages, (GDestroyNotify)g_bytes_unref);
    buffer_clear(&socket->output);
    g_free(socket);
}

char *websocket_request_headers(void)
{
    uint32_t nonce[] = {g_random_int(), g_random_int(), g_random_int(), g_random_int()};
    g_autofree char *key = g_base64_encode((const guchar *)nonce, sizeof nonce);
    return g_strdup_printf("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                           "Sec-WebSocket-Key: %s\r\n",
                           key);
}

char *websocket_accept_value(const char *key)
{
    g_autofree char *text = g_strconcat(key, "258EAFA5-E914-47DA-95CA-C5AB0DC85B11", NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(checksum, (const guchar *)text, -1);
    uint8_t digest[20];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

bool websocket_receive(WebSocket *socket, Bytes bytes)
{
    socket->input = bytes;
    bool sound = wslay.recv(socket->context) == 0;
    socket->input = (Bytes){0};
    /* Answers to a ping or a close. */
    (void)wslay.send(socket->context);
    return sound && wslay.want_read(socket->context);
}

GBytes *websocket_next_message(WebSocket *socket)
{
    return g_queue_pop_head(&socket->messages);
}

void websocket_send(WebSocket *socket, uint8_t type, Bytes content)
{
    AUTO_BUFFER whole = {0};
    buffer_append(&whole, &type, 1);
    buffer_append(&whole, content.data, content.size);
    struct wslay_event_msg message = {WSLAY_BINARY_FRAME, whole.data, whole.size};
    (void)wslay.queue_msg(socket->context, &message);
    (void)wslay.send(socket->context);
}

void websocket_close(WebSocket *socket)
{
    (void)wslay.queue_close(socket->context, WSLAY_CODE_NORMAL_CLOSURE, NULL, 0);
    (void)wslay.send(socket->context);
}

Buffer *websocket_output(WebSocket *socket)
{
    return &socket->output;
}
