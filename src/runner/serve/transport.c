/* Reads and writes frames without blocking. The channels' credit is what bounds the queue. */
#include "runner/serve/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    READ_SIZE = 2 * LINK_CHUNK,
    /* An empty buffer that has grown past this gives its memory back. */
    IDLE_CAPACITY = 4 * LINK_WINDOW,
};

typedef enum TransportState {
    TRANSPORT_OPEN,
    TRANSPORT_CLOSED,
    TRANSPORT_BROKEN,
} TransportState;

static struct {
    TransportState state;
    FrameHandler *handler;
    Failure *failure;
    Loop loop;
    Source input;
    Source output;
    Buffer received;
    Buffer queued;
    size_t sent; /* of `queued` */
} transport;

Loop *transport_loop(void)
{
    return &transport.loop;
}

void transport_send(uint32_t channel, FrameType type, Bytes payload)
{
    uint8_t header[FRAME_HEADER_SIZE];
    frame_header_encode(header, (FrameHeader){.size = payload.size, .channel = channel, .type = type});
    buffer_append(&transport.queued, header, sizeof header);
    buffer_append(&transport.queued, payload.data, payload.size);
}

static void consume(Buffer *buffer, size_t count)
{
    buffer_discard(buffer, count);
    if (buffer->size == 0 && buffer->capacity > IDLE_CAPACITY)
        buffer_clear(buffer);
}

static void handle_error(int code, const char *action)
{
    if (code == EAGAIN || code == EINTR)
        return;
    (void)fail(transport.failure, code, "cannot %s the link", action);
    transport.state = code == EPIPE || code == ECONNRESET ? TRANSPORT_CLOSED : TRANSPORT_BROKEN;
}

static void flush(void)
{
    Bytes unsent = bytes_after(buffer_bytes(&transport.queued), transport.sent);
    if (unsent.size == 0)
        return;
    ssize_t count = write(STDOUT_FILENO, unsent.data, unsent.size);
    if (count < 0)
        handle_error(errno, "write to");
    else
        transport.sent += (size_t)count;
    if (transport.sent >= transport.queued.size / 2) {
        consume(&transport.queued, transport.sent);
        transport.sent = 0;
    }
    if (!loop_watch(&transport.loop, &transport.output, transport.queued.size > 0 ? EPOLLOUT : 0))
        handle_error(errno, "wait for");
}

static bool handle_frames(Failure *failure)
{
    Bytes rest = buffer_bytes(&transport.received);
    while (rest.size >= FRAME_HEADER_SIZE) {
        FrameHeader header = frame_header_decode(rest.data);
        if (header.size > FRAME_PAYLOAD_LIMIT)
            return fail(failure, 0, "a frame of %zu bytes is over the limit of %d", header.size,
                        FRAME_PAYLOAD_LIMIT);
        if (header.size > rest.size - FRAME_HEADER_SIZE)
            break;
        if (!transport.handler(header, (Bytes){rest.data + FRAME_HEADER_SIZE, header.size}, failure))
            return false;
        rest = bytes_after(rest, FRAME_HEADER_SIZE + header.size);
    }
    consume(&transport.received, transport.received.size - rest.size);
    return true;
}

static void on_readable(void *context, uint32_t events)
{
    (void)context;
    (void)events;
    ssize_t count = read(STDIN_FILENO, buffer_reserve(&transport.received, READ_SIZE), READ_SIZE);
    if (count < 0) {
        handle_error(errno, "read from");
    } else if (count == 0) {
        transport.state = TRANSPORT_CLOSED;
    } else {
        buffer_commit(&transport.received, (size_t)count);
        if (!handle_frames(transport.failure))
            transport.state = TRANSPORT_BROKEN;
    }
}

static void on_writable(void *context, uint32_t events)
{
    (void)context;
    (void)events;
    flush();
}

static bool stop_blocking(int descriptor)
{
    return fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK) == 0;
}

bool transport_run(FrameHandler *handler, Failure *failure)
{
    transport.handler = handler;
    transport.failure = failure;
    transport.input = (Source){.descriptor = STDIN_FILENO, .handler = on_readable};
    transport.output = (Source){.descriptor = STDOUT_FILENO, .handler = on_writable};
    if (!loop_init(&transport.loop, failure))
        return false;
    if (!loop_watch(&transport.loop, &transport.input, EPOLLIN) || !stop_blocking(STDIN_FILENO) ||
        !stop_blocking(STDOUT_FILENO))
        return fail(failure, errno, "standard input and output must be pipes or sockets");

    Bytes greeting = bytes_of_text(LINK_GREETING "\n");
    buffer_append(&transport.queued, greeting.data, greeting.size);
    for (flush(); transport.state == TRANSPORT_OPEN; flush())
        loop_step(&transport.loop);
    return transport.state == TRANSPORT_CLOSED;
}
