/* Reading a job's log. Across lost connections and restarts of the server, each byte arrives once. */
#pragma once

#include "cli/client.h"

typedef enum LogStream {
    STREAM_STDOUT,
    STREAM_STDERR,
    STREAM_SETUP,
    STREAM_NOTES,
    STREAM_SERVER,
    STREAM_COUNT,
} LogStream;

enum {
    LOG_ALL_LINES = -1,
};

typedef struct LogQuery {
    int64_t lines; /* start at the last so many */
    bool follow;
} LogQuery;

/* `bytes` is never empty. */
typedef bool (*LogSink)(void *data, LogStream stream, Bytes bytes, GError **error);

const char *log_stream_name(LogStream stream);
bool log_read(Client *client, const json_t *job, const LogQuery *query, LogSink sink, void *data,
              GError **error);
