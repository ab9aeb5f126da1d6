#include "runner/task/logs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runner/system/files.h"

enum {
    COPY_SIZE = 64 * 1024,
    LOST_TAIL_SIZE = 4 * 1024,
};

/* A file that is created with its first byte. */
typedef struct LogFile {
    char *name;
    int descriptor;
    int64_t size;
} LogFile;

struct LogStream {
    Logs *logs;
    LogStream *next;
    Source outlet;
    int inlet; /* held to the end, so that any number of processes may come and go */
    LogFile data;
    LogFile index;
    int64_t indexed_offset; /* of the last entry, or -1 */
    int64_t indexed_at;     /* on the monotonic clock */
    Buffer lost_tail;
    Masking masking;
    bool is_log; /* rather than data */
    bool has_grown;
};

/* Returns how many bytes were written; if not all, errno says why. */
static size_t file_append(LogFile *file, Bytes bytes)
{
    if (file->descriptor < 0)
        file->descriptor = open(file->name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    size_t written = 0;
    while (file->descriptor >= 0 && written < bytes.size) {
        ssize_t count = pwrite(file->descriptor, bytes.data + written, bytes.size - written, file->size);
        if (count <= 0)
            break;
        written += (size_t)count;
        file->size += count;
    }
    return written;
}

static bool needs_index_entry(const LogStream *stream)
{
    /* After a failed write, the last entry still waits for its bytes. */
    if (stream->indexed_offset == stream->data.size)
        return false;
    return stream->logs->last_written != stream ||
           monotonic_time() - stream->indexed_at >= LOG_INDEX_INTERVAL;
}

static bool add_index_entry(LogStream *stream)
{
    Logs *logs = stream->logs;
    int64_t now = wall_time();
    logs->last_time = now > logs->last_time ? now : logs->last_time + 1;
    uint8_t entry[LOG_INDEX_ENTRY_SIZE];
    number_encode(entry, sizeof entry / 2, (uint64_t)logs->last_time);
    number_encode(entry + sizeof entry / 2, sizeof entry / 2, (uint64_t)stream->data.size);
    size_t written = file_append(&stream->index, (Bytes){entry, sizeof entry});
    if (written < sizeof entry) {
        stream->index.size -= (int64_t)written;
        return false;
    }
    stream->indexed_offset = stream->data.size;
    stream->indexed_at = monotonic_time();
    logs->last_written = stream;
    return true;
}

/* As file_append(). */
static size_t stream_append(LogStream *stream, Bytes bytes)
{
    if (bytes.size == 0 || (needs_index_entry(stream) && !add_index_entry(stream)))
        return 0;
    return file_append(&stream->data, bytes);
}

static void write_note(Logs *logs, const char *text)
{
    AUTO_FREE char *line = text_format("stoker: %s\n", text);
    (void)stream_append(logs->notes, bytes_of_text(line));
}

/* Takes `text`. */
static void announce_loss(Logs *logs, char *text)
{
    records_add_text(logs->records, RECORD_NOTICE, text);
    write_note(logs, text);
    free(text);
}

static void lose(LogStream *stream, Bytes bytes)
{
    stream->logs->lost_bytes += (int64_t)bytes.size;
    if (bytes.size > LOST_TAIL_SIZE)
        bytes = bytes_after(bytes, bytes.size - LOST_TAIL_SIZE);
    Buffer *tail = &stream->lost_tail;
    buffer_append(tail, bytes.data, bytes.size);
    if (tail->size > LOST_TAIL_SIZE)
        buffer_discard(tail, tail->size - LOST_TAIL_SIZE);
}

/* Leaves room for the index entry that may come with them. */
static size_t count_within_limit(const Logs *logs, size_t wanted)
{
    if (logs->limit <= 0)
        return wanted;
    int64_t room = logs->limit - logs->kept_bytes - LOG_INDEX_ENTRY_SIZE;
    if (logs->limit_reached || room < 0)
        return 0;
    return (uint64_t)room < wanted ? (size_t)room : wanted;
}

static void keep_output(LogStream *stream, Bytes output)
{
    Logs *logs = stream->logs;
    size_t allowed = count_within_limit(logs, output.size);
    int64_t size_before = stream->data.size + stream->index.size;
    size_t written = stream_append(stream, (Bytes){output.data, allowed});
    logs->kept_bytes += stream->data.size + stream->index.size - size_before;
    if (written < allowed && !logs->write_failed) {
        logs->write_failed = true;
        announce_loss(logs, text_format("cannot write the log: %s; the job goes on, but its output is lost "
                                        "until there is room on the disk",
                                        strerror(errno)));
    }
    if (allowed < output.size && !logs->limit_reached) {
        logs->limit_reached = true;
        announce_loss(logs,
                      text_format("the log has reached its limit of %" PRId64 " bytes; the job goes on, "
                                  "but further output is not kept (raise logs.limit to keep more)",
                                  logs->limit));
    }
    lose(stream, bytes_after(output, written));
}

/* With a mask, some of it may be kept only later. */
static void take_output(LogStream *stream, const Mask *mask, Bytes output)
{
    stream->logs->heard_bytes += (int64_t)output.size;
    stream->logs->heard_at = monotonic_time();
    static Buffer masked;
    masked.size = 0;
    if (mask)
        masking_feed(&stream->masking, mask, output, &masked);
    keep_output(stream, mask ? buffer_bytes(&masked) : output);
}

static void finish_output(LogStream *stream)
{
    AUTO_BUFFER rest = {0};
    masking_finish(&stream->masking, &rest);
    if (rest.size > 0)
        keep_output(stream, buffer_bytes(&rest));
}

/* Returns the count that read() did. */
static ssize_t copy_once(LogStream *stream)
{
    static uint8_t chunk[COPY_SIZE];
    ssize_t count = read(stream->outlet.descriptor, chunk, sizeof chunk);
    if (count > 0) {
        take_output(stream, stream->logs->mask, (Bytes){chunk, (size_t)count});
        stream->has_grown = true;
    }
    return count;
}

static void on_output(void *stream, uint32_t events)
{
    (void)events;
    (void)copy_once(stream);
}

/* Takes `name`. */
static LogFile file_at(char *name)
{
    struct stat status;
    return (LogFile){.name = name, .descriptor = -1, .size = stat(name, &status) == 0 ? status.st_size : 0};
}

/* Takes `name`. */
static LogStream *stream_new(Logs *logs, char *name)
{
    LogStream *stream = checked_realloc(NULL, sizeof *stream);
    *stream = (LogStream){
        .logs = logs,
        .outlet = {.descriptor = -1, .handler = on_output, .context = stream},
        .inlet = -1,
        .data = file_at(name),
        .index = file_at(text_format("%s" LOG_INDEX_SUFFIX, name)),
        .indexed_offset = -1,
    };
    return stream;
}

static void stream_free(LogStream *stream)
{
    loop_close(stream->logs->loop, &stream->outlet);
    descriptor_clear(&stream->inlet);
    descriptor_clear(&stream->data.descriptor);
    descriptor_clear(&stream->index.descriptor);
    free(stream->data.name);
    free(stream->index.name);
    buffer_clear(&stream->lost_tail);
    free(stream);
}

static bool open_pipe(LogStream *stream)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    stream->outlet.descriptor = ends[0];
    stream->inlet = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 &&
           loop_watch(stream->logs->loop, &stream->outlet, EPOLLIN);
}

void logs_init(Logs *logs, Loop *loop, Records *records, const char *folder, int64_t limit)
{
    *logs = (Logs){.loop = loop, .records = records, .folder = folder ? folder : ".", .limit = limit};
    logs->notes = stream_new(logs, path_join(logs->folder, LOG_NOTES));
}

static LogStream **place_of(Logs *logs, const char *full_name)
{
    LogStream **place = &logs->streams;
    while (*place && strcmp((*place)->data.name, full_name) != 0)
        place = &(*place)->next;
    return place;
}

int logs_inlet(Logs *logs, const char *prefix, const char *name, Failure *failure)
{
    char *full_name = text_format("%s/%s%s", logs->folder, prefix, name);
    LogStream **place = place_of(logs, full_name);
    if (*place) {
        free(full_name);
        return (*place)->inlet;
    }
    LogStream *stream = stream_new(logs, full_name);
    if (!open_pipe(stream)) {
        (void)fail(failure, errno, "cannot make a pipe for %s", full_name);
        stream_free(stream);
        return -1;
    }
    stream->is_log = true;
    *place = stream;
    return stream->inlet;
}

static LogStream *data_stream(Logs *logs, const char *name)
{
    char *full_name = path_join(logs->folder, name);
    LogStream **place = place_of(logs, full_name);
    if (*place)
        free(full_name);
    else
        *place = stream_new(logs, full_name);
    return *place;
}

bool logs_follow_fifo(Logs *logs, const char *name, const char *path, Failure *failure)
{
    Source *outlet = &data_stream(logs, name)->outlet;
    outlet->descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    return (outlet->descriptor >= 0 && loop_watch(logs->loop, outlet, EPOLLIN)) ||
           fail(failure, errno, "cannot read from %s", path);
}

void logs_add_output(Logs *logs, const char *name, Bytes output)
{
    if (output.size > 0)
        take_output(data_stream(logs, name), NULL, output);
}

void logs_add_own(Logs *logs, const char *name, Bytes text)
{
    if (text.size == 0)
        return;
    LogFile *file = &data_stream(logs, name)->data;
    size_t written = file_append(file, text);
    if (written > 0 && written < text.size) {
        file->size -= (int64_t)written;
        (void)!ftruncate(file->descriptor, file->size);
    }
}

void logs_drain(Logs *logs)
{
    for (LogStream *stream = logs->streams; stream; stream = stream->next) {
        /* Counted first, since a writer may never stop. */
        int waiting = 0;
        (void)ioctl(stream->outlet.descriptor, FIONREAD, &waiting);
        for (ssize_t count; waiting > 0 && (count = copy_once(stream)) > 0;)
            waiting -= (int)count;
    }
}

static void read_tail(const LogStream *stream, size_t size, Buffer *tail)
{
    read_file_tail(stream->data.name, size, tail);
    buffer_append(tail, stream->lost_tail.data, stream->lost_tail.size);
}

void logs_read_tail(Logs *logs, const char *prefix, const char *name, size_t size, Buffer *tail)
{
    logs_drain(logs);
    AUTO_FREE char *full_name = text_format("%s/%s%s", logs->folder, prefix, name);
    const LogStream *stream = *place_of(logs, full_name);
    if (stream)
        read_tail(stream, size, tail);
}

bool logs_test_new_tails(Logs *logs, size_t size, bool (*test)(void *context, Bytes tail), void *context)
{
    logs_drain(logs);
    for (LogStream *stream = logs->streams; stream; stream = stream->next) {
        if (!stream->has_grown)
            continue;
        stream->has_grown = false;
        AUTO_BUFFER tail = {0};
        read_tail(stream, size, &tail);
        if (test(context, buffer_bytes(&tail)))
            return true;
    }
    return false;
}

void logs_note(Logs *logs, const char *text)
{
    logs_drain(logs);
    write_note(logs, text);
}

void logs_announce(Logs *logs, RecordKind kind, const char *text)
{
    logs_note(logs, text);
    records_add_text(logs->records, kind, text);
}

static void note_lost_tail(LogStream *stream)
{
    Buffer *tail = &stream->lost_tail;
    if (tail->size == 0 || !stream->is_log)
        return;
    const char *name = strrchr(stream->data.name, '/') + 1;
    AUTO_FREE char *heading = text_format("the last %zu bytes lost from %s:", tail->size, name);
    write_note(stream->logs, heading);
    if (tail->data[tail->size - 1] != '\n')
        buffer_append(tail, "\n", 1);
    (void)stream_append(stream->logs->notes, buffer_bytes(tail));
}

void logs_close(Logs *logs)
{
    logs_drain(logs);
    for (LogStream *stream = logs->streams; stream; stream = stream->next) {
        finish_output(stream);
        note_lost_tail(stream);
    }
    while (logs->streams) {
        LogStream *stream = logs->streams;
        logs->streams = stream->next;
        stream_free(stream);
    }
    stream_free(logs->notes);
    logs->notes = NULL;
    mask_free(logs->mask);
    logs->mask = NULL;
}
