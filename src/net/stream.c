#include "net/stream.h"

#include "net/channel.h"
#include "net/dial.h"

struct Stream {
    Channel *channel; /* NULL until it is connected */
    Tls *tls;
    Buffer input;
    size_t consumed;
    Buffer output; /* not yet given to the channel */
    GError *failure;
    Callback changed;
    void *data;
};

static void flush(Stream *stream)
{
    if (stream->tls)
        tls_take_output(stream->tls, &stream->output);
    if (!stream->channel || stream->output.size == 0)
        return;
    Bytes bytes = buffer_bytes(&stream->output);
    channel_send(stream->channel, &bytes, 1);
    buffer_discard(&stream->output, bytes.size);
}

static void refill(Stream *stream)
{
    buffer_discard(&stream->input, stream->consumed);
    stream->consumed = 0;
    Bytes arrived = channel_input(stream->channel);
    if (stream->tls)
        (void)tls_receive(stream->tls, arrived, &stream->input, &stream->failure);
    else
        buffer_append(&stream->input, arrived.data, arrived.size);
    channel_consume(stream->channel, arrived.size);
    flush(stream);
    if (!stream->failure && channel_is_broken(stream->channel))
        error_set(&stream->failure, ERROR_UNREACHABLE, "the connection was lost");
}

Bytes stream_input(Stream *stream)
{
    if (stream->consumed == stream->input.size && stream->channel && !stream->failure)
        refill(stream);
    return bytes_after(buffer_bytes(&stream->input), stream->consumed);
}

void stream_consume(Stream *stream, size_t count)
{
    stream->consumed += count;
}

const GError *stream_failure(const Stream *stream)
{
    return stream->failure;
}

void stream_send(Stream *stream, Bytes bytes)
{
    if (stream->failure)
        return;
    if (stream->tls)
        tls_send(stream->tls, bytes);
    else
        buffer_append(&stream->output, bytes.data, bytes.size);
    flush(stream);
}

size_t stream_backlog(const Stream *stream)
{
    return stream->channel ? channel_backlog(stream->channel) : stream->output.size;
}

static void notify(void *data)
{
    Stream *stream = data;
    stream->changed(stream->data);
}

static void take_socket(void *data, int socket, const GError *error)
{
    Stream *stream = data;
    if (error) {
        stream->failure = g_error_copy(error);
        notify(stream);
        return;
    }
    stream->channel = channel_new(socket, notify, stream);
    flush(stream);
}

static void clear_stream(void *data)
{
    Stream *stream = data;
    channel_free(stream->channel);
    tls_free(stream->tls);
    buffer_clear(&stream->input);
    buffer_clear(&stream->output);
    g_clear_error(&stream->failure);
}

Stream *stream_open(const Endpoint *endpoint, Lifetime *lifetime, Callback changed, void *data)
{
    Stream *stream = lifetime_alloc(lifetime, sizeof(Stream));
    stream->tls = endpoint->tls ? tls_new(endpoint->tls, endpoint->server_name) : NULL;
    stream_set_listener(stream, changed, data);
    lifetime_on_end(lifetime, clear_stream, stream);
    dial(endpoint->host, endpoint->port, lifetime, take_socket, stream);
    return stream;
}

void stream_set_listener(Stream *stream, Callback changed, void *data)
{
    stream->changed = changed;
    stream->data = data;
}
