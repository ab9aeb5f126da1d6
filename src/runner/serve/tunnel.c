/* Joins a channel to a unix socket of the node. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/serve/operations.h"
#include "runner/serve/transport.h"
#include "runner/system/files.h"
#include "runner/system/sockets.h"
#include "wire/message.h"

typedef struct Tunnel {
    Source socket;
    Buffer unsent;
} Tunnel;

static bool start_tunnel(Channel *channel, Failure *failure)
{
    Tunnel *tunnel = channel->state;
    int descriptor = connect_to_socket(message_text(channel->request, REQUEST_PATH), failure);
    tunnel->socket = channel_source(channel, descriptor);
    return descriptor >= 0;
}

static bool take_input(Channel *channel, Bytes data, Failure *failure)
{
    (void)failure;
    buffer_append(&((Tunnel *)channel->state)->unsent, data.data, data.size);
    return true;
}

/* What a peer that has closed does not take is dropped; its answer may still be waiting. */
static void send_input(Channel *channel, Tunnel *tunnel)
{
    if (tunnel->unsent.size == 0)
        return;
    ssize_t count = send(tunnel->socket.descriptor, tunnel->unsent.data, tunnel->unsent.size, MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN)
        return;
    size_t taken = count < 0 ? tunnel->unsent.size : (size_t)count;
    buffer_discard(&tunnel->unsent, taken);
    channel_give_credit(channel, taken);
}

static Progress resume_tunnel(Channel *channel, Failure *failure)
{
    Tunnel *tunnel = channel->state;
    send_input(channel, tunnel);
    while (channel_can_send(channel)) {
        uint8_t chunk[LINK_CHUNK];
        ssize_t count = read(tunnel->socket.descriptor, chunk, sizeof chunk);
        if (count < 0 && errno == EAGAIN)
            break;
        if (count <= 0)
            return PROGRESS_DONE;
        channel_send(channel, (Bytes){chunk, (size_t)count});
    }
    uint32_t events = (channel_can_send(channel) ? EPOLLIN : 0) | (tunnel->unsent.size > 0 ? EPOLLOUT : 0);
    if (!loop_watch(transport_loop(), &tunnel->socket, events))
        return fail(failure, errno, "cannot watch a socket");
    return PROGRESS_WAITING;
}

static void clear_tunnel(Channel *channel)
{
    Tunnel *tunnel = channel->state;
    loop_close(transport_loop(), &tunnel->socket);
    buffer_clear(&tunnel->unsent);
}

const ChannelHandlers tunnel_handlers = {
    .state_size = sizeof(Tunnel),
    .start = start_tunnel,
    .resume = resume_tunnel,
    .receive = take_input,
    .clear = clear_tunnel,
};
