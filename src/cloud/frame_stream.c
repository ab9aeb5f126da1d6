#include "cloud/frame_stream.h"

#include <errno.h>
#include <event2/buffer.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

#define CUT_TEXT "the link to stoker-runner was lost"

enum {
    BANNER_LIMIT = 64 * 1024,
    REFUSAL_LIMIT = 500, /* characters */
    /* Credit alone does not bound it: a user can stop their runner, and then cancel call after call. */
    UNSENT_LIMIT = 256 * 1024 * 1024,
};

struct FrameStream {
    int descriptor;
    struct event *readable;
    struct event *writable; /* also activated by hand, to write or to fail at the end of this turn */
    Buffer input;
    struct evbuffer *output;
    bool greeted;
    size_t banner_size;
    GError *failure;
    FrameCallback receive;
    DoneCallback lost;
    void *data;
};

void frame_stream_fail(FrameStream *stream, const char *reason)
{
    if (!stream->failure)
        error_set(&stream->failure, ERROR_UNREACHABLE, "%s", reason);
    event_del(stream->readable);
    event_active(stream->writable, EV_WRITE, 0);
}

bool frame_stream_was_cut(const GError *loss)
{
    return g_str_equal(loss->message, CUT_TEXT);
}

static void take_refusal(FrameStream *stream, const char *reason)
{
    g_autofree char *shown = text_shorten(reason, REFUSAL_LIMIT);
    frame_stream_fail(stream, shown);
}

static void take_greeting(FrameStream *stream, Bytes *rest)
{
    while (!stream->greeted && !stream->failure) {
        const uint8_t *end = memchr(rest->data, '\n', rest->size);
        if (!end)
            break;
        size_t length = (size_t)(end - rest->data);
        g_autofree char *line = g_strndup((const char *)rest->data, length);
        *rest = bytes_after(*rest, length + 1);
        stream->banner_size += length + 1;
        stream->greeted = g_str_has_suffix(line, LINK_GREETING);
        if (g_str_has_prefix(line, LINK_REFUSAL_PREFIX))
            take_refusal(stream, line + strlen(LINK_REFUSAL_PREFIX));
        else if (!stream->greeted && strstr(line, LINK_GREETING_PREFIX))
            frame_stream_fail(stream,
                              "stoker-runner is of another version than this server; install them together");
    }
    if (!stream->greeted && stream->banner_size + rest->size > BANNER_LIMIT)
        frame_stream_fail(stream, "what answered is not stoker-runner");
}

static void take_frames(FrameStream *stream, Bytes *rest)
{
    while (!stream->failure && rest->size >= FRAME_HEADER_SIZE) {
        FrameHeader header = frame_header_decode(rest->data);
        if (header.size > FRAME_PAYLOAD_LIMIT) {
            frame_stream_fail(stream, "stoker-runner sent an oversized frame");
            return;
        }
        if (rest->size - FRAME_HEADER_SIZE < header.size)
            return;
        stream->receive(stream->data, header, (Bytes){rest->data + FRAME_HEADER_SIZE, header.size});
        *rest = bytes_after(*rest, FRAME_HEADER_SIZE + header.size);
    }
}

static void read_input(evutil_socket_t descriptor, short events G_GNUC_UNUSED, void *data)
{
    FrameStream *stream = data;
    ssize_t count = read(descriptor, buffer_reserve(&stream->input, LINK_WINDOW), LINK_WINDOW);
    if (count < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (count <= 0) {
        frame_stream_fail(stream, CUT_TEXT);
        return;
    }
    buffer_commit(&stream->input, (size_t)count);
    Bytes rest = buffer_bytes(&stream->input);
    take_greeting(stream, &rest);
    if (stream->greeted)
        take_frames(stream, &rest);
    buffer_discard(&stream->input, stream->input.size - rest.size);
}

static void write_output(evutil_socket_t descriptor, short events G_GNUC_UNUSED, void *data)
{
    FrameStream *stream = data;
    if (stream->failure) {
        g_autoptr(GError) failure = g_error_copy(stream->failure);
        stream->lost(stream->data, failure);
        return;
    }
    if (descriptor < 0 || evbuffer_get_length(stream->output) == 0)
        return;
    bool has_failed = evbuffer_write(stream->output, descriptor) < 0 && errno != EAGAIN && errno != EINTR;
    /* Before the greeting there may be a refusal still to read, and then the end. */
    if (has_failed && stream->greeted)
        frame_stream_fail(stream, CUT_TEXT);
    else if (!has_failed && evbuffer_get_length(stream->output) > 0)
        event_add(stream->writable, NULL);
}

FrameStream *frame_stream_new(FrameCallback receive, DoneCallback lost, void *data)
{
    FrameStream *stream = g_new(FrameStream, 1);
    *stream = (FrameStream){
        .descriptor = -1,
        .readable = event_new(loop_base(), -1, 0, read_input, stream),
        .writable = event_new(loop_base(), -1, 0, write_output, stream),
        .output = evbuffer_new(),
        .receive = receive,
        .lost = lost,
        .data = data,
    };
    return stream;
}

void frame_stream_attach(FrameStream *stream, int descriptor)
{
    stream->descriptor = descriptor;
    evutil_make_socket_nonblocking(descriptor);
    event_del(stream->writable);
    event_assign(stream->readable, loop_base(), descriptor, EV_READ | EV_PERSIST, read_input, stream);
    event_assign(stream->writable, loop_base(), descriptor, EV_WRITE, write_output, stream);
    event_add(stream->readable, NULL);
    event_active(stream->writable, EV_WRITE, 0);
}

void frame_stream_free(FrameStream *stream)
{
    event_free(stream->readable);
    event_free(stream->writable);
    descriptor_close(&stream->descriptor);
    evbuffer_free(stream->output);
    buffer_clear(&stream->input);
    g_clear_error(&stream->failure);
    g_free(stream);
}

void frame_stream_send(FrameStream *stream, uint32_t channel, FrameType type, Bytes payload)
{
    if (evbuffer_get_length(stream->output) > UNSENT_LIMIT) {
        frame_stream_fail(stream, "stoker-runner does not read what it is sent");
        return;
    }
    uint8_t header[FRAME_HEADER_SIZE];
    frame_header_encode(header, (FrameHeader){payload.size, channel, type});
    evbuffer_add(stream->output, header, sizeof header);
    if (payload.size > 0)
        evbuffer_add(stream->output, payload.data, payload.size);
    event_active(stream->writable, EV_WRITE, 0);
}
