/* Reading a part of a merged log, and finding a text in it. */
#include <errno.h>
#include <string.h>

#include "runner/serve/merged_log.h"
#include "runner/serve/operations.h"
#include "runner/serve/task_files.h"
#include "wire/message.h"

enum {
    /* Spans of a few bytes each could make a reply too long for its frame. */
    REPLY_LIMIT = 4 * LOG_WINDOW_LIMIT,
    SEARCH_BLOCK = 128 * 1024,
    SEARCH_ROUND = 4 * 1024 * 1024,
    SEARCH_LIMIT = 256 * 1024 * 1024,
    NOWHERE = -1,
};

static int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    if (value < least)
        return least;
    return value < most ? value : most;
}

static MergedStream *find_earliest(const MergedLog *log, LogSpan *ret_span)
{
    MergedStream *earliest = NULL;
    for (MergedStream *stream = log->streams; stream < log->streams + log->count; stream++) {
        if (stream->start >= stream->end)
            continue;
        LogSpan span = merged_stream_span(stream, stream->start);
        if (!earliest || span.time < ret_span->time) {
            earliest = stream;
            *ret_span = span;
        }
    }
    return earliest;
}

static bool add_chunks(const MergedLog *log, Buffer *reply, Failure *failure)
{
    LogSpan span = {0};
    for (MergedStream *stream; reply->size < REPLY_LIMIT && (stream = find_earliest(log, &span));) {
        size_t size = (size_t)clamp(clamp(span.end, 0, stream->end) - stream->start, 1, LOG_WINDOW_LIMIT);
        size_t chunk = message_begin(reply, REPLY_CHUNK);
        message_add_number(reply, CHUNK_STREAM, stream - log->streams);
        message_add_number(reply, CHUNK_OFFSET, stream->start);
        size_t content = message_begin(reply, CHUNK_CONTENT);
        ssize_t count =
            task_file_read(stream->path, stream->start, buffer_reserve(reply, size), size, failure);
        if (count <= 0)
            return count == 0 && fail(failure, ENODATA, "%s shrank while it was read", stream->path);
        buffer_commit(reply, (size_t)count);
        message_end(reply, content);
        message_end(reply, chunk);
        stream->start += count;
    }
    return true;
}

bool read_log_window(Bytes request, Buffer *reply, Failure *failure)
{
    static MergedLog log;
    if (!merged_log_open(&log, request, failure))
        return false;
    int64_t asked = message_number(request, REQUEST_OFFSET);
    int64_t start = clamp(asked < 0 ? log.size + asked : asked, 0, log.size);
    int64_t size = clamp(message_number(request, REQUEST_WINDOW), 0, LOG_WINDOW_LIMIT);
    message_add_number(reply, REPLY_POSITION, start);
    message_add_number(reply, REPLY_SIZE, log.size);
    for (size_t index = 0; index < log.count; index++)
        message_add_number(reply, REPLY_STREAM_SIZE, log.streams[index].size);
    merged_log_select(&log, start, clamp(start + size, 0, log.size));
    return add_chunks(&log, reply, failure);
}

typedef struct Search {
    MergedLog log;
    bool is_backward;
    uint8_t text[LOG_SEARCH_TEXT_LIMIT];
    size_t length;
    /* Room for a match that begins at the end of a block. */
    uint8_t block[SEARCH_BLOCK + LOG_SEARCH_TEXT_LIMIT];
    int64_t found; /* a position, or NOWHERE */
} Search;

/* The inner loop's fixed length lets the compiler use vectors, so the memory must be a multiple of it. */
static void fold_case(uint8_t *bytes, size_t size)
{
    enum {
        STRIDE = 64,
    };
    for (uint8_t *part = bytes; part < bytes + size; part += STRIDE) {
        for (size_t index = 0; index < STRIDE; index++)
            part[index] |= (uint8_t)(part[index] - 'A') <= 'Z' - 'A' ? 'a' - 'A' : 0;
    }
}

/* The first match in the block, or backward the last; NULL if there is none. */
static const uint8_t *match_block(Search *search, size_t size)
{
    fold_case(search->block, size);
    const uint8_t *end = search->block + size;
    const uint8_t *match = memmem(search->block, size, search->text, search->length);
    for (const uint8_t *next = match; search->is_backward && next;
         next = memmem(next + 1, (size_t)(end - next - 1), search->text, search->length))
        match = next;
    return match;
}

/* Looks for a match that begins in the selected part. */
static bool search_stream(Search *search, const MergedStream *stream, Failure *failure)
{
    int64_t selected = clamp(stream->end - stream->start, 0, SEARCH_ROUND);
    for (int64_t done = 0; done < selected; done += SEARCH_BLOCK) {
        int64_t size = clamp(selected - done, 0, SEARCH_BLOCK);
        int64_t offset = search->is_backward ? stream->end - done - size : stream->start + done;
        ssize_t count =
            task_file_read(stream->path, offset, search->block, (size_t)size + search->length - 1, failure);
        if (count < 0)
            return false;
        const uint8_t *match = match_block(search, (size_t)count);
        if (!match)
            continue;
        int64_t position = merged_log_position(&search->log, stream, offset + (match - search->block));
        if (search->found == NOWHERE || (position > search->found) == search->is_backward)
            search->found = position;
        break;
    }
    return true;
}

bool search_log(Bytes request, Buffer *reply, Failure *failure)
{
    static Search search = {.found = NOWHERE};
    Bytes text = message_bytes(request, REQUEST_CONTENT);
    if (text.size == 0 || text.size > LOG_SEARCH_TEXT_LIMIT)
        return fail(failure, EINVAL, "cannot search for a text of %zu bytes", text.size);
    memcpy(search.text, text.data, text.size);
    fold_case(search.text, text.size);
    search.length = text.size;
    search.is_backward = message_number(request, REQUEST_BACKWARD) != 0;
    MergedLog *log = &search.log;
    if (!merged_log_open(log, request, failure))
        return false;

    int64_t place = clamp(message_number(request, REQUEST_OFFSET), 0, log->size);
    int64_t goal = search.is_backward ? 0 : log->size;
    for (int64_t done = 0; place != goal && done < SEARCH_LIMIT && search.found == NOWHERE;
         done += SEARCH_ROUND) {
        int64_t next = clamp(goal, place - SEARCH_ROUND, place + SEARCH_ROUND);
        merged_log_select(log, search.is_backward ? next : place, search.is_backward ? place : next);
        for (size_t index = 0; index < log->count; index++) {
            if (!search_stream(&search, &log->streams[index], failure))
                return false;
        }
        place = next;
    }
    if (search.found != NOWHERE)
        message_add_number(reply, REPLY_POSITION, search.found);
    else if (place != goal)
        message_add_number(reply, REPLY_NEXT, place);
    return true;
}
