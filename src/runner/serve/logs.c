/* Sends a task's log streams, merged by the time at which their bytes arrived. */
#include <errno.h>
#include <stdlib.h>

#include "runner/serve/log_search.h"
#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/serve/watch.h"
#include "wire/manifest.h"
#include "wire/message.h"

enum {
    STREAM_LIMIT = 4096,
};

typedef struct Stream {
    char *path;
    bool background;
    bool tailed; /* its start is found by counting lines */
    LogTail tail;
    int64_t offset; /* of the next byte to send */
    int64_t size;   /* when last measured */
    LogSpan span;   /* holds `offset`, unless it ends at or before it */
} Stream;

typedef struct LogReader {
    Stream *streams;
    size_t count;
    bool positioned;
    bool follows; /* once this is false, the sizes are final */
    Watch watch;
    Buffer chunk;
} LogReader;

static int64_t smaller(int64_t first, int64_t second)
{
    return first < second ? first : second;
}

static bool measure(Stream *stream, Failure *failure)
{
    stream->size = task_file_size(stream->path, failure);
    return stream->size >= 0;
}

static bool add_stream(LogReader *reader, Bytes request, Bytes description, Failure *failure)
{
    const char *name = message_text(description, STREAM_NAME);
    int64_t offset = message_number(description, STREAM_OFFSET);
    if (!entry_path_is_valid(name) || offset < 0)
        return fail(failure, EINVAL, "the log stream '%s' has a bad name or offset", name);
    if (reader->count == STREAM_LIMIT)
        return fail(failure, E2BIG, "more than %d log streams were asked for", STREAM_LIMIT);
    reader->streams = checked_realloc(reader->streams, (reader->count + 1) * sizeof(Stream));
    Stream *stream = &reader->streams[reader->count++];
    *stream = (Stream){
        .path = task_file_path(request, name),
        .background = message_number(description, STREAM_BACKGROUND) != 0,
        .tailed = message_has(request, REQUEST_LINES) && !message_has(description, STREAM_OFFSET),
        .offset = offset,
    };
    if (!measure(stream, failure))
        return false;
    if (stream->tailed)
        stream->tail = log_tail_begin(stream->size, message_number(request, REQUEST_LINES));
    return true;
}

static bool start_logs(Channel *channel, Failure *failure)
{
    LogReader *reader = channel->state;
    reader->follows = message_number(channel->request, REQUEST_FOLLOW) != 0;
    MESSAGE_FOREACH(description, channel->request, REQUEST_STREAM) {
        if (!add_stream(reader, channel->request, description, failure))
            return false;
    }
    return true;
}

/* The time of the oldest line shown of the foreground streams that were cut; INT64_MAX if none was. */
static int64_t find_horizon(const LogReader *reader)
{
    int64_t horizon = INT64_MAX;
    for (const Stream *stream = reader->streams; stream < reader->streams + reader->count; stream++)
        if (stream->tailed && !stream->background && stream->offset > 0)
            horizon = smaller(horizon, log_find_span(stream->path, stream->offset).time);
    return horizon;
}

static void drop_old_background(LogReader *reader)
{
    int64_t horizon = find_horizon(reader);
    if (horizon == INT64_MAX || horizon <= 0)
        return;
    for (Stream *stream = reader->streams; stream < reader->streams + reader->count; stream++) {
        if (!stream->tailed || !stream->background)
            continue;
        int64_t recent = log_find_time(stream->path, horizon, stream->size);
        if (recent > stream->offset) {
            stream->offset = recent;
            stream->tail.line_cut = false;
        }
    }
}

static void begin_chunk(LogReader *reader, const Stream *stream)
{
    buffer_discard(&reader->chunk, reader->chunk.size);
    message_add_number(&reader->chunk, CHUNK_STREAM, stream - reader->streams);
    message_add_number(&reader->chunk, CHUNK_OFFSET, stream->offset);
}

/* Without these, a reader that has to resume could only take the tail of a silent stream anew. */
static void announce_starts(Channel *channel, LogReader *reader)
{
    for (const Stream *stream = reader->streams; stream < reader->streams + reader->count; stream++) {
        if (!stream->tailed)
            continue;
        begin_chunk(reader, stream);
        channel_send(channel, buffer_bytes(&reader->chunk));
    }
}

static Progress find_tails(Channel *channel, LogReader *reader, Failure *failure)
{
    for (Stream *stream = reader->streams; stream < reader->streams + reader->count; stream++) {
        if (!stream->tailed)
            continue;
        Progress progress = log_tail_continue(&stream->tail, stream->path, failure);
        if (progress != PROGRESS_DONE)
            return progress;
        stream->offset = stream->tail.position;
    }
    drop_old_background(reader);
    announce_starts(channel, reader);
    reader->positioned = true;
    return PROGRESS_DONE;
}

/* The stream whose next byte arrived first, or NULL if all is sent. */
static Stream *find_earliest(LogReader *reader)
{
    Stream *earliest = NULL;
    for (Stream *stream = reader->streams; stream < reader->streams + reader->count; stream++) {
        if (stream->offset >= stream->size)
            continue;
        if (stream->offset >= stream->span.end) {
            stream->span = log_find_span(stream->path, stream->offset);
            stream->span.end = smaller(stream->span.end, stream->size);
        }
        if (!earliest || stream->span.time < earliest->span.time)
            earliest = stream;
    }
    return earliest;
}

static bool send_chunk(Channel *channel, LogReader *reader, Stream *stream, Failure *failure)
{
    Buffer *chunk = &reader->chunk;
    begin_chunk(reader, stream);
    if (stream->tail.line_cut)
        message_add_number(chunk, CHUNK_LINE_CUT, true);
    size_t begun = message_begin(chunk, CHUNK_CONTENT);
    size_t size = (size_t)smaller(stream->span.end - stream->offset, LINK_CHUNK);
    ssize_t count = task_file_read(stream->path, stream->offset, buffer_reserve(chunk, size), size, failure);
    if (count <= 0) {
        /* Unless reading failed, the job was deleted under the reader. */
        stream->size = stream->offset;
        return count == 0;
    }
    buffer_commit(chunk, (size_t)count);
    message_end(chunk, begun);
    channel_send(channel, buffer_bytes(chunk));
    stream->offset += count;
    stream->tail.line_cut = false;
    return true;
}

/* Watches the folder rather than the files, since a stream is created only with its first byte. */
static bool look_for_more(Channel *channel, LogReader *reader, Failure *failure)
{
    reader->follows = !channel->input_ended;
    if (reader->follows)
        watch_arm(&reader->watch, channel, message_text(channel->request, REQUEST_PATH));
    for (size_t index = 0; index < reader->count; index++)
        if (!measure(&reader->streams[index], failure))
            return false;
    return true;
}

static Progress resume_logs(Channel *channel, Failure *failure)
{
    LogReader *reader = channel->state;
    Progress search = reader->positioned ? PROGRESS_DONE : find_tails(channel, reader, failure);
    if (search == PROGRESS_WAITING)
        channel_wake(channel);
    if (search != PROGRESS_DONE)
        return search;
    if (!channel_can_send(channel)) {
        /* Credit will resume the channel; until then a busy job need not wake this process. */
        watch_clear(&reader->watch);
        return PROGRESS_WAITING;
    }
    if (reader->follows && !look_for_more(channel, reader, failure))
        return PROGRESS_FAILED;
    for (Stream *stream; (stream = find_earliest(reader));) {
        if (!channel_can_send(channel))
            return PROGRESS_WAITING;
        if (!send_chunk(channel, reader, stream, failure))
            return PROGRESS_FAILED;
    }
    return reader->follows ? PROGRESS_WAITING : PROGRESS_DONE;
}

static void clear_logs(Channel *channel)
{
    LogReader *reader = channel->state;
    watch_clear(&reader->watch);
    for (size_t index = 0; index < reader->count; index++)
        free(reader->streams[index].path);
    free(reader->streams);
    buffer_clear(&reader->chunk);
}

const ChannelHandlers logs_handlers = {
    .state_size = sizeof(LogReader),
    .start = start_logs,
    .resume = resume_logs,
    .clear = clear_logs,
};
