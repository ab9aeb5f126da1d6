#include "cli/log_reader.h"

#include <inttypes.h>
#include <string.h>

#include "cli/jobs.h"
#include "wire/task.h"

enum {
    HEADER_LIMIT = 80,
    UNKNOWN_OFFSET = -1,
};

typedef struct LogReader {
    const json_t *job;
    const LogQuery *query;
    LogSink sink;
    void *sink_data;
    int64_t offsets[STREAM_COUNT]; /* of the next byte that the sink needs */

    /* The chunk being read */
    char header[HEADER_LIMIT];
    size_t header_length;
    LogStream stream;
    size_t remaining;
} LogReader;

static const char *const stream_names[STREAM_COUNT] = {
    [STREAM_STDOUT] = LOG_STDOUT, [STREAM_STDERR] = LOG_STDERR, [STREAM_SETUP] = LOG_SETUP,
    [STREAM_NOTES] = LOG_NOTES,   [STREAM_SERVER] = "server",
};

const char *log_stream_name(LogStream stream)
{
    return stream_names[stream];
}

static bool begin_chunk(LogReader *reader)
{
    g_auto(GStrv) words = g_strsplit(reader->header, " ", -1);
    gint64 offset = 0;
    gint64 size = 0;
    if (g_strv_length(words) != 3 || !g_ascii_string_to_signed(words[1], 10, 0, G_MAXINT64, &offset, NULL) ||
        !g_ascii_string_to_signed(words[2], 10, 0, G_MAXSSIZE, &size, NULL))
        return false;
    reader->remaining = (size_t)size;
    for (reader->stream = 0; reader->stream < STREAM_COUNT; reader->stream++) {
        if (strcmp(words[0], stream_names[reader->stream]) == 0) {
            reader->offsets[reader->stream] = offset;
            return true;
        }
    }
    return false;
}

static bool read_header_byte(LogReader *reader, char byte, GError **error)
{
    if (byte != '\n' && reader->header_length + 1 < HEADER_LIMIT) {
        reader->header[reader->header_length++] = byte;
        return true;
    }
    reader->header[reader->header_length] = '\0';
    reader->header_length = 0;
    return (byte == '\n' && begin_chunk(reader)) ||
           error_set(error, ERROR_FAILED, "the server's log is malformed; try `stoker server restart`");
}

static bool receive_piece(void *data, Bytes piece, GError **error)
{
    LogReader *reader = data;
    while (piece.size > 0) {
        size_t count = MIN(piece.size, reader->remaining);
        if (count == 0) {
            if (!read_header_byte(reader, (char)piece.data[0], error))
                return false;
            piece = bytes_after(piece, 1);
            continue;
        }
        if (!reader->sink(reader->sink_data, reader->stream, (Bytes){piece.data, count}, error))
            return false;
        reader->offsets[reader->stream] += (int64_t)count;
        reader->remaining -= count;
        piece = bytes_after(piece, count);
    }
    return true;
}

static bool exchange_log(Client *client, void *data, GError **error)
{
    LogReader *reader = data;
    reader->header_length = 0;
    reader->remaining = 0;
    g_autoptr(GString) rest = g_string_new("/logs?follow=");
    g_string_append(rest, reader->query->follow ? "true" : "false");
    if (reader->query->lines != LOG_ALL_LINES)
        g_string_append_printf(rest, "&lines=%" PRId64, reader->query->lines);
    for (LogStream stream = 0; stream < STREAM_SERVER; stream++) {
        if (reader->offsets[stream] != UNKNOWN_OFFSET)
            g_string_append_printf(rest, "&%s=%" PRId64, stream_names[stream], reader->offsets[stream]);
    }
    g_autofree char *target = job_target(reader->job, rest->str);
    return client_get_stream(client, target, receive_piece, reader, error);
}

bool log_read(Client *client, const json_t *job, const LogQuery *query, LogSink sink, void *data,
              GError **error)
{
    LogReader reader = {.job = job, .query = query, .sink = sink, .sink_data = data};
    for (LogStream stream = 0; stream < STREAM_COUNT; stream++)
        reader.offsets[stream] = UNKNOWN_OFFSET;
    return client_exchange(client, exchange_log, &reader, error);
}
