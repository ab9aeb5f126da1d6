#include "cli/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/output.h"
#include "net/websocket.h"

struct Relay {
    const RelayEnds *ends;
    const char *target;
    WebSocket *socket;
    int server;
    int events;
    bool reads_input;
    int64_t credit;
    bool server_left;

    GBytes *message; /* being delivered */
    Bytes unwritten;
    int destination;

    bool is_over;
    int exit_code;
    GError *failure;
};

void relay_send(Relay *relay, PacketType type, Bytes content)
{
    websocket_send(relay->socket, type, content);
}

static void take_packet(Relay *relay, Packet packet)
{
    const RelayEnds *ends = relay->ends;
    Bytes content = packet.content;
    if (packet.type == PACKET_OUTPUT && content.size == 0) {
        (void)shutdown(ends->output, SHUT_WR);
    } else if (packet.type == PACKET_OUTPUT || packet.type == PACKET_ERRORS) {
        relay->unwritten = content;
        relay->destination = packet.type == PACKET_OUTPUT ? ends->output : ends->errors;
    } else if (packet.type == PACKET_READY) {
        relay->reads_input = true;
        relay->events = ends->on_ready ? ends->on_ready(relay, ends->data) : -1;
    } else if (packet.type == PACKET_CREDIT && content.size == 4) {
        relay->credit += (int64_t)number_decode(content.data, 4);
    } else if (packet.type == PACKET_NOTE) {
        print_error("%.*s", (int)content.size, (const char *)content.data);
    } else if (packet.type == PACKET_EXIT && content.size == 1) {
        relay->exit_code = content.data[0];
        relay->is_over = true;
    } else if (packet.type == PACKET_FAILURE) {
        error_set(&relay->failure, ERROR_FAILED, "%.*s", (int)content.size, (const char *)content.data);
        relay->is_over = true;
    }
}

/* False if the destination takes no more for now. */
static bool write_output(Relay *relay)
{
    ssize_t count = write(relay->destination, relay->unwritten.data, relay->unwritten.size);
    if (count >= 0)
        relay->unwritten = bytes_after(relay->unwritten, (size_t)count);
    else if (errno != EAGAIN && errno != EINTR)
        relay->is_over = true;
    if (relay->is_over && errno != EPIPE && errno != ECONNRESET)
        error_set_errno(&relay->failure, errno, "write the output");
    return count >= 0;
}

/* Works through the messages that have arrived, as far as the output is taken. */
static void deliver(Relay *relay)
{
    while (!relay->is_over) {
        if (relay->unwritten.size > 0) {
            if (!write_output(relay))
                return;
            continue;
        }
        g_bytes_unref(relay->message);
        relay->message = websocket_next_message(relay->socket);
        if (!relay->message) {
            relay->is_over = relay->server_left;
            if (relay->is_over)
                error_set(&relay->failure, ERROR_FAILED, "lost the connection to the server");
            return;
        }
        Bytes whole = {0};
        whole.data = g_bytes_get_data(relay->message, &whole.size);
        if (whole.size > 0)
            take_packet(relay, (Packet){whole.data[0], bytes_after(whole, 1)});
    }
}

static void read_input(Relay *relay)
{
    uint8_t chunk[SESSION_CHUNK];
    ssize_t count = read(relay->ends->input, chunk, MIN(sizeof chunk, (size_t)relay->credit));
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    /* A reset must not pass for the end of a stream. */
    relay->is_over = count < 0 && relay->ends->is_tunnel;
    relay->reads_input = count > 0;
    /* A tunnel has no signals to keep the way clear for, and its credit could be stuck behind its output. */
    relay->credit -= relay->ends->is_tunnel ? 0 : MAX(count, 0);
    if (!relay->is_over)
        relay_send(relay, PACKET_INPUT, (Bytes){chunk, (size_t)MAX(count, 0)});
}

static void read_server(Relay *relay)
{
    uint8_t chunk[2 * SESSION_CHUNK];
    ssize_t count = recv(relay->server, chunk, sizeof chunk, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    relay->server_left = count <= 0 || !websocket_receive(relay->socket, (Bytes){chunk, (size_t)count});
}

/* If the server has gone, its last words are still to be read. */
static void write_server(Relay *relay)
{
    Buffer *output = websocket_output(relay->socket);
    ssize_t count =
        output->size ? send(relay->server, output->data, output->size, MSG_DONTWAIT | MSG_NOSIGNAL) : 0;
    if (count >= 0 || errno != EAGAIN)
        buffer_discard(output, count < 0 ? output->size : (size_t)count);
}

static void step(Relay *relay)
{
    bool is_writing = relay->unwritten.size > 0;
    bool is_sending = websocket_output(relay->socket)->size > 0;
    bool wants_input = relay->reads_input && relay->credit > 0 && !is_sending;
    struct pollfd waits[] = {
        {relay->events, POLLIN, 0},
        {wants_input ? relay->ends->input : -1, POLLIN, 0},
        {is_writing ? -1 : relay->server, POLLIN, 0},
        {is_sending ? relay->server : -1, POLLOUT, 0},
        {is_writing ? relay->destination : -1, POLLOUT, 0},
    };
    (void)poll(waits, G_N_ELEMENTS(waits), -1);
    if (waits[0].revents && !relay->ends->on_event(relay, relay->ends->data))
        relay->is_over = true;
    else if (waits[1].revents)
        read_input(relay);
    if (waits[2].revents)
        read_server(relay);
    deliver(relay);
    write_server(relay);
}

static bool open_socket(Client *client, void *data, GError **error)
{
    Relay *relay = data;
    AUTO_BUFFER early = {0};
    relay->server = client_open_websocket(client, relay->target, &early, error);
    relay->server_left = relay->server >= 0 && !websocket_receive(relay->socket, buffer_bytes(&early));
    return relay->server >= 0;
}

bool relay_run(Client *client, const char *target, const RelayEnds *ends, int *ret_exit_code, GError **error)
{
    g_autoptr(WebSocket) socket = websocket_new(true, PACKET_SIZE_LIMIT, error);
    Relay relay = {
        .ends = ends,
        .target = target,
        .socket = socket,
        .events = -1,
        .credit = SESSION_WINDOW,
        .exit_code = *ret_exit_code,
    };
    if (!socket || !client_exchange(client, open_socket, &relay, error))
        return false;
    deliver(&relay);
    while (!relay.is_over) {
        write_server(&relay);
        step(&relay);
    }
    descriptor_close(&relay.server);
    client_disconnect(client);
    g_bytes_unref(relay.message);
    *ret_exit_code = relay.exit_code;
    if (relay.failure)
        g_propagate_error(error, relay.failure);
    return !relay.failure;
}
