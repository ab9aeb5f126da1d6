/* Sends the log streams of one task or many, merged by the time at which their bytes arrived. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runner/serve/log_search.h"
#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "runner/serve/watch.h"
#include "runner/system/files.h"
#include "wire/manifest.h"
#include "wire/message.h"

typedef struct Stream {
    char *path;
    bool background;
    bool tailed; /* its start is found by counting lines */
    LogTail tail;
    int64_t offset; /* of the next byte to send */
    int64_t size;   /* when last measured */
    LogSpan span;   /* holds `offset`, unless it ends at or before it */
} Stream;

/* Neighbouring streams of one folder. That is what is watched, since a stream is created only with its first
 * byte. */
typedef struct Folder {
    char *path;
    size_t end; /* the index after its last stream */
    Watch watch;
} Folder;

typedef struct LogReader {
    Stream *streams;
    size_t count;
    Folder *folders;
    size_t folder_count;
    Stream **unsent; /* a heap, whose top is the stream whose next byte arrived first */
    size_t unsent_count;

    size_t searched; /* streams whose tail has been found */
    size_t announced;
    bool positioned;
    bool follows; /* once this is false, the sizes are final */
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

static void add_to_folder(LogReader *reader, const char *path)
{
    char *folder = path_parent(path);
    size_t count = reader->folder_count;
    if (count > 0 && strcmp(reader->folders[count - 1].path, folder) == 0) {
        free(folder);
    } else {
        reader->folders = checked_realloc(reader->folders, ++reader->folder_count * sizeof(Folder));
        reader->folders[count] = (Folder){.path = folder};
    }
    reader->folders[reader->folder_count - 1].end = reader->count;
}

static bool add_stream(LogReader *reader, Bytes request, Bytes description, Failure *failure)
{
    const char *name = message_text(description, STREAM_NAME);
    int64_t offset = message_number(description, STREAM_OFFSET);
    if (!entry_path_is_valid(name) || offset < 0)
        return fail(failure, EINVAL, "the log stream '%s' has a bad name or offset", name);
    if (reader->count == LINK_LOG_STREAM_LIMIT)
        return fail(failure, E2BIG, "more than %d log streams were asked for", LINK_LOG_STREAM_LIMIT);
    reader->streams = checked_realloc(reader->streams, (reader->count + 1) * sizeof(Stream));
    Stream *stream = &reader->streams[reader->count++];
    *stream = (Stream){
        .path = task_file_path(request, name),
        .background = message_number(description, STREAM_BACKGROUND) != 0,
        .tailed = message_has(request, REQUEST_LINES) && !message_has(description, STREAM_OFFSET),
        .offset = offset,
    };
    add_to_folder(reader, stream->path);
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
    reader->unsent = checked_realloc(NULL, (reader->count + 1) * sizeof(Stream *));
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
static bool announce_starts(Channel *channel, LogReader *reader)
{
    for (; reader->announced < reader->count; reader->announced++) {
        const Stream *stream = &reader->streams[reader->announced];
        if (!stream->tailed)
            continue;
        if (!channel_can_send(channel))
            return false;
        begin_chunk(reader, stream);
        channel_send(channel, buffer_bytes(&reader->chunk));
    }
    return true;
}

static bool goes_before(const Stream *stream, const Stream *other)
{
    return stream->span.time != other->span.time ? stream->span.time < other->span.time : stream < other;
}

static void enqueue_if_unsent(LogReader *reader, Stream *stream)
{
    if (stream->offset >= stream->size)
        return;
    if (stream->offset >= stream->span.end) {
        stream->span = log_find_span(stream->path, stream->offset);
        stream->span.end = smaller(stream->span.end, stream->size);
    }
    size_t place = reader->unsent_count++;
    for (; place > 0 && goes_before(stream, reader->unsent[(place - 1) / 2]); place = (place - 1) / 2)
        reader->unsent[place] = reader->unsent[(place - 1) / 2];
    reader->unsent[place] = stream;
}

static Stream *take_earliest(LogReader *reader)
{
    Stream **heap = reader->unsent;
    Stream *earliest = heap[0];
    Stream *last = heap[--reader->unsent_count];
    size_t place = 0;
    for (size_t child = 1; child < reader->unsent_count; place = child, child = 2 * child + 1) {
        child += child + 1 < reader->unsent_count && goes_before(heap[child + 1], heap[child]);
        if (!goes_before(heap[child], last))
            break;
        heap[place] = heap[child];
    }
    heap[place] = last;
    return earliest;
}

static Progress find_starts(LogReader *reader, Failure *failure)
{
    for (; reader->searched < reader->count; reader->searched++) {
        Stream *stream = &reader->streams[reader->searched];
        if (!stream->tailed)
            continue;
        Progress progress = log_tail_continue(&stream->tail, stream->path, failure);
        if (progress != PROGRESS_DONE)
            return progress;
        stream->offset = stream->tail.position;
    }
    drop_old_background(reader);
    for (size_t index = 0; index < reader->count; index++)
        enqueue_if_unsent(reader, &reader->streams[index]);
    reader->positioned = true;
    return PROGRESS_DONE;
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

static void stop_watching(LogReader *reader)
{
    for (size_t index = reader->folder_count; index > 0; index--)
        watch_clear(&reader->folders[index - 1].watch);
}

static Progress send_all(Channel *channel, LogReader *reader, Failure *failure)
{
    while (reader->unsent_count > 0 && channel_can_send(channel)) {
        Stream *stream = take_earliest(reader);
        if (!send_chunk(channel, reader, stream, failure))
            return PROGRESS_FAILED;
        enqueue_if_unsent(reader, stream);
    }
    if (reader->unsent_count == 0)
        return PROGRESS_DONE;
    /* Credit will resume the channel; until then a busy job need not wake this process. */
    stop_watching(reader);
    return PROGRESS_WAITING;
}

/* For when all is sent. The last look is at every folder, since its event may still be on the way. */
static bool look_for_more(Channel *channel, LogReader *reader, Failure *failure)
{
    reader->follows = !channel->input_ended;
    size_t first = 0;
    for (Folder *folder = reader->folders; folder < reader->folders + reader->folder_count; folder++) {
        bool has_news = !reader->follows || watch_arm(&folder->watch, channel, folder->path);
        for (size_t index = first; has_news && index < folder->end; index++) {
            if (!measure(&reader->streams[index], failure))
                return false;
            enqueue_if_unsent(reader, &reader->streams[index]);
        }
        first = folder->end;
    }
    return true;
}

static Progress resume_logs(Channel *channel, Failure *failure)
{
    LogReader *reader = channel->state;
    Progress progress = reader->positioned ? PROGRESS_DONE : find_starts(reader, failure);
    if (progress == PROGRESS_WAITING)
        channel_wake(channel);
    if (progress == PROGRESS_DONE)
        progress = announce_starts(channel, reader) ? send_all(channel, reader, failure) : PROGRESS_WAITING;
    if (progress == PROGRESS_DONE && reader->follows)
        progress =
            look_for_more(channel, reader, failure) ? send_all(channel, reader, failure) : PROGRESS_FAILED;
    return progress == PROGRESS_DONE && reader->follows ? PROGRESS_WAITING : progress;
}

static void clear_logs(Channel *channel)
{
    LogReader *reader = channel->state;
    stop_watching(reader);
    for (size_t index = 0; index < reader->folder_count; index++)
        free(reader->folders[index].path);
    for (size_t index = 0; index < reader->count; index++)
        free(reader->streams[index].path);
    free(reader->folders);
    free(reader->streams);
    free(reader->unsent);
    buffer_clear(&reader->chunk);
}

const ChannelHandlers logs_handlers = {
    .state_size = sizeof(LogReader),
    .start = start_logs,
    .resume = resume_logs,
    .clear = clear_logs,
};
