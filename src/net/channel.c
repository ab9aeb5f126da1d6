/* A bufferevent with two short cuts. By itself it would wait for the loop before every write, and read only
 * 4 KiB in each turn of the loop. */
#include "net/channel.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LIBEVENT_READ_SIZE = 4096,
    TRANSFER_SIZE = 256 * 1024,
    INPUT_LIMIT = 1024 * 1024,
};

struct Channel {
    int socket;
    struct bufferevent *events;
    Tls *tls;
    bool tls_has_ended;
    Buffer input;
    size_t consumed;
    bool paused;
    bool broken;
    Callback changed;
    void *data;
};

static void send_raw(Channel *channel, const Bytes *parts, size_t count);

static void receive_raw(const Channel *channel, Buffer *input)
{
    struct bufferevent *events = channel->events;
    size_t size = evbuffer_get_length(bufferevent_get_input(events));
    buffer_commit(input, bufferevent_read(events, buffer_reserve(input, size), size));
    if (size >= LIBEVENT_READ_SIZE) {
        /* If this fails, so will the bufferevent's next read, which reports it. */
        ssize_t count = recv(channel->socket, buffer_reserve(input, TRANSFER_SIZE), TRANSFER_SIZE, 0);
        buffer_commit(input, (size_t)MAX(count, 0));
    }
}

static void send_records(Channel *channel)
{
    AUTO_BUFFER records = {0};
    tls_take_output(channel->tls, &records);
    if (records.size > 0)
        send_raw(channel, (Bytes[]){buffer_bytes(&records)}, 1);
}

static void receive_records(Channel *channel)
{
    AUTO_BUFFER records = {0};
    receive_raw(channel, &records);
    if (channel->tls_has_ended)
        return;
    channel->tls_has_ended = !tls_receive(channel->tls, buffer_bytes(&records), &channel->input, NULL);
    send_records(channel);
    /* As on a bare socket, the end is told after what came before it. */
    if (channel->tls_has_ended)
        bufferevent_trigger_event(channel->events, BEV_EVENT_EOF, BEV_TRIG_DEFER_CALLBACKS);
}

static void on_readable(struct bufferevent *events, void *data)
{
    Channel *channel = data;
    buffer_discard(&channel->input, channel->consumed);
    channel->consumed = 0;
    if (channel->tls)
        receive_records(channel);
    else
        receive_raw(channel, &channel->input);
    channel->paused = channel->input.size >= INPUT_LIMIT;
    if (channel->paused)
        bufferevent_disable(events, EV_READ);
    channel->changed(channel->data);
}

static void on_drained(struct bufferevent *events G_GNUC_UNUSED, void *data)
{
    Channel *channel = data;
    channel->changed(channel->data);
}

static void on_broken(struct bufferevent *events G_GNUC_UNUSED, short what G_GNUC_UNUSED, void *data)
{
    Channel *channel = data;
    channel->broken = true;
    channel->changed(channel->data);
}

Channel *channel_new(int socket, Callback changed, void *data)
{
    Channel *channel = g_new(Channel, 1);
    *channel = (Channel){
        .socket = socket,
        .events = bufferevent_socket_new(loop_base(), socket, 0),
        .changed = changed,
        .data = data,
    };
    if (!channel->events)
        g_error("out of memory");
    bufferevent_setcb(channel->events, on_readable, on_drained, on_broken, channel);
    bufferevent_set_max_single_write(channel->events, TRANSFER_SIZE);
    bufferevent_enable(channel->events, EV_READ);
    return channel;
}

void channel_secure(Channel *channel, Tls *tls)
{
    channel->tls = tls;
    send_records(channel);
}

void channel_free(Channel *channel)
{
    if (!channel)
        return;
    if (channel->tls && !channel->broken && !channel->tls_has_ended) {
        tls_close(channel->tls);
        send_records(channel);
    }
    bufferevent_disable(channel->events, EV_READ | EV_WRITE);
    if (!channel->broken && channel_backlog(channel) > 0) {
        struct evbuffer *output = bufferevent_get_output(channel->events);
        evbuffer_unfreeze(output, 1);
        (void)evbuffer_write(output, channel->socket);
    }
    /* libevent would close the socket only in a later turn of the loop, and there may be none. */
    bufferevent_free(channel->events);
    (void)close(channel->socket);
    tls_free(channel->tls);
    buffer_clear(&channel->input);
    g_free(channel);
}

bool channel_is_broken(const Channel *channel)
{
    return channel->broken;
}

Bytes channel_input(const Channel *channel)
{
    return bytes_after(buffer_bytes(&channel->input), channel->consumed);
}

void channel_consume(Channel *channel, size_t count)
{
    channel->consumed += count;
    if (channel->paused && channel_input(channel).size < INPUT_LIMIT / 2) {
        channel->paused = false;
        bufferevent_enable(channel->events, EV_READ);
    }
}

/* An error counts as nothing sent: the bufferevent will meet it again and report it from the loop. */
static size_t send_now(const Channel *channel, const Bytes *parts, size_t count)
{
    g_assert(count <= CHANNEL_PART_LIMIT);
    struct iovec vectors[CHANNEL_PART_LIMIT];
    for (size_t index = 0; index < count; index++)
        vectors[index] = (struct iovec){(void *)parts[index].data, parts[index].size};
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = count};
    ssize_t sent = sendmsg(channel->socket, &message, MSG_NOSIGNAL);
    return (size_t)MAX(sent, 0);
}

static void send_raw(Channel *channel, const Bytes *parts, size_t count)
{
    size_t sent = channel_backlog(channel) == 0 ? send_now(channel, parts, count) : 0;
    for (size_t index = 0; index < count; index++) {
        Bytes rest = bytes_after(parts[index], MIN(sent, parts[index].size));
        sent -= parts[index].size - rest.size;
        if (rest.size > 0 && bufferevent_write(channel->events, rest.data, rest.size) < 0)
            g_error("out of memory");
    }
}

void channel_send(Channel *channel, const Bytes *parts, size_t count)
{
    if (!channel->tls) {
        send_raw(channel, parts, count);
        return;
    }
    for (size_t index = 0; index < count && !channel->tls_has_ended; index++)
        tls_send(channel->tls, parts[index]);
    send_records(channel);
}

size_t channel_backlog(const Channel *channel)
{
    return evbuffer_get_length(bufferevent_get_output(channel->events));
}
