#include "runner/gang/line.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "runner/gang/network.h"
#include "runner/system/files.h"
#include "wire/message.h"

enum {
    READ_SIZE = 16 * 1024,
    CALL_SIZE_LIMIT = 32 * 1024 * 1024,
};

/* What cannot be sent is dropped. The loss shows on reading, after the calls that came before it. */
static void send_unsent(Line *line)
{
    Buffer *unsent = &line->unsent;
    ssize_t count = send(line->connection.descriptor, unsent->data, unsent->size, MSG_NOSIGNAL);
    if (count >= 0 || errno != EAGAIN)
        buffer_discard(unsent, count < 0 ? unsent->size : (size_t)count);
    if (unsent->size == 0)
        buffer_clear(unsent);
    (void)loop_watch(line->loop, &line->connection, unsent->size ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

static void lose(Line *line, int code)
{
    line_hang_up(line);
    line->handlers->lost(line->context, code);
}

static void receive(Line *line)
{
    Buffer *received = &line->received;
    ssize_t count = read(line->connection.descriptor, buffer_reserve(received, READ_SIZE), READ_SIZE);
    if (count < 0 && errno == EAGAIN)
        return;
    if (count <= 0 || received->size > CALL_SIZE_LIMIT) {
        lose(line, count < 0 ? errno : 0);
        return;
    }
    buffer_commit(received, (size_t)count);
    Bytes rest = buffer_bytes(received);
    unsigned kind = 0;
    for (Bytes content; line_is_open(line) && message_next(&rest, &kind, &content);)
        line->handlers->call(line->context, (CallKind)kind, content);
    buffer_discard(received, received->size - rest.size);
}

static void on_ready(void *context, uint32_t events)
{
    Line *line = context;
    if (events & EPOLLOUT)
        send_unsent(line);
    if (events & ~(uint32_t)EPOLLOUT)
        receive(line);
}

void line_init(Line *line, Loop *loop, const LineHandlers *handlers, void *context)
{
    *line = (Line){
        .loop = loop,
        .handlers = handlers,
        .context = context,
        .connection = {.descriptor = -1, .handler = on_ready, .context = line},
    };
}

void line_attach(Line *line, int connection)
{
    network_keep_alive(connection);
    line->connection.descriptor = connection;
    send_unsent(line);
}

bool line_is_open(const Line *line)
{
    return line->connection.descriptor >= 0;
}

void line_call(Line *line, CallKind kind, Bytes content)
{
    message_add_bytes(&line->unsent, kind, content);
    if (line_is_open(line))
        send_unsent(line);
}

void line_hang_up(Line *line)
{
    loop_close(line->loop, &line->connection);
}

void line_clear(Line *line)
{
    line_hang_up(line);
    buffer_clear(&line->received);
    buffer_clear(&line->unsent);
}

char *line_explain_loss(int64_t rank, int code)
{
    if (code == 0 || code == ECONNRESET)
        return text_format("the runner of rank %" PRId64 " was ended", rank);
    return text_format("rank %" PRId64 " could no longer be reached (%s)", rank, strerror(code));
}
