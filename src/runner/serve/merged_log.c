/* An index may be cut short, or be a job's own work. Then the order is wrong, but every loop still ends. */
#include "runner/serve/merged_log.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "runner/serve/task_files.h"
#include "runner/system/files.h"
#include "wire/manifest.h"
#include "wire/message.h"
#include "wire/task.h"

#define END_OF_TIME (INT64_C(1) << 62)

typedef enum Column {
    COLUMN_TIME,
    COLUMN_OFFSET,
} Column;

static void map_index(MergedStream *stream)
{
    AUTO_FREE char *path = text_format("%s" LOG_INDEX_SUFFIX, stream->path);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return;
    const void *index = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, file, 0);
    if (index == MAP_FAILED)
        return;
    stream->index = index;
    stream->entries = status.st_size / LOG_INDEX_ENTRY_SIZE;
}

bool merged_log_open(MergedLog *log, Bytes request, Failure *failure)
{
    MESSAGE_FOREACH(description, request, REQUEST_STREAM) {
        const char *name = message_text(description, STREAM_NAME);
        if (!entry_path_is_valid(name) || log->count == LINK_LOG_STREAM_LIMIT)
            return fail(failure, EINVAL, "the log stream '%s' has a bad name, or is one too many", name);
        log->streams = checked_realloc(log->streams, (log->count + 1) * sizeof(MergedStream));
        MergedStream *stream = &log->streams[log->count++];
        *stream = (MergedStream){.path = task_file_path(request, name)};
        stream->size = task_file_size(stream->path, failure);
        if (stream->size < 0)
            return false;
        if (__builtin_add_overflow(log->size, stream->size, &log->size) || log->size > END_OF_TIME)
            return fail(failure, EFBIG, "cannot merge the log");
        if (stream->size > 0)
            map_index(stream);
    }
    return true;
}

static int64_t read_cell(const MergedStream *stream, int64_t entry, Column column)
{
    uint64_t value = number_decode(stream->index + entry * LOG_INDEX_ENTRY_SIZE + column * sizeof(int64_t),
                                   sizeof(int64_t));
    uint64_t limit = column == COLUMN_TIME ? END_OF_TIME - 1 : stream->size;
    return (int64_t)(value < limit ? value : limit);
}

/* The first entry in which the column is above the value. */
static int64_t find_entry(const MergedStream *stream, Column column, int64_t value)
{
    int64_t low = 0;
    for (int64_t high = stream->entries; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (read_cell(stream, middle, column) > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static int64_t start_of_entry(const MergedStream *stream, int64_t entry)
{
    return entry < stream->entries ? read_cell(stream, entry, COLUMN_OFFSET) : stream->size;
}

LogSpan merged_stream_span(const MergedStream *stream, int64_t offset)
{
    int64_t next = find_entry(stream, COLUMN_OFFSET, offset);
    return (LogSpan){next > 0 ? read_cell(stream, next - 1, COLUMN_TIME) : 0, start_of_entry(stream, next)};
}

static int64_t bytes_before(const MergedStream *stream, int64_t time)
{
    return time > 0 ? start_of_entry(stream, find_entry(stream, COLUMN_TIME, time - 1)) : 0;
}

static int64_t all_bytes_before(const MergedLog *log, int64_t time)
{
    int64_t sum = 0;
    for (size_t index = 0; index < log->count; index++)
        sum += bytes_before(&log->streams[index], time);
    return sum;
}

/* When the byte at the position arrived. */
static int64_t find_time(const MergedLog *log, int64_t position)
{
    int64_t low = 0;
    for (int64_t high = END_OF_TIME; high - low > 1;) {
        int64_t middle = low + (high - low) / 2;
        if (all_bytes_before(log, middle) > position)
            high = middle;
        else
            low = middle;
    }
    return low;
}

/* Makes the selection go from where it ended up to the position. */
static void select_up_to(MergedLog *log, int64_t position)
{
    int64_t time = find_time(log, position);
    int64_t left = position - all_bytes_before(log, time);
    for (MergedStream *stream = log->streams; stream < log->streams + log->count; stream++) {
        int64_t before = bytes_before(stream, time);
        int64_t arrived = bytes_before(stream, time + 1) - before;
        int64_t taken = arrived < left ? arrived : left;
        stream->start = stream->end;
        stream->end = before + taken;
        left -= taken;
    }
}

void merged_log_select(MergedLog *log, int64_t start, int64_t end)
{
    select_up_to(log, start);
    select_up_to(log, end);
}

int64_t merged_log_position(const MergedLog *log, const MergedStream *stream, int64_t offset)
{
    int64_t time = merged_stream_span(stream, offset).time;
    int64_t position = offset;
    for (const MergedStream *other = log->streams; other < log->streams + log->count; other++)
        position += other == stream ? 0 : bytes_before(other, other < stream ? time + 1 : time);
    return position;
}
