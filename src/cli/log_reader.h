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
    LOG_NONE = -1,
};

typedef struct LogQuery {
    int64_t lines; /* start at the last so many */
    bool follow;
    const char *task; /* as the user named it; NULL for all */
    int64_t process;  /* LOG_NONE for all */
    int64_t attempt;  /* 0 for all in turn, or with `lines` for those from the latest on */
} LogQuery;

/* One stream of one task or process. */
typedef struct LogSource {
    LogStream stream;
    int64_t rank;    /* LOG_NONE for the server's, and in a job of one process */
    int64_t process; /* LOG_NONE unless its task has several, and it is one of theirs */
    char *label;     /* "worker-1.0", or "3.0" in a job without roles; NULL if it has no rank */
    bool is_merged;  /* the log has other tasks' or processes' too */
    Buffer line;     /* the sink's own */
    bool is_known;   /* likewise */

    int64_t offset; /* private */
} LogSource;

typedef struct LogSink {
    /* `bytes` is never empty. */
    bool (*write)(void *data, LogSource *source, Bytes bytes, GError **error);
    /* Optional: the source's line will not be finished. */
    void (*end_line)(void *data, LogSource *source);
    /* Optional: nothing more has arrived for now. */
    bool (*flush)(void *data, GError **error);
} LogSink;

const char *log_stream_name(LogStream stream);
bool log_read(Client *client, const json_t *job, const LogQuery *query, const LogSink *sink, void *data,
              GError **error);

/* Moves bytes to the source's line. True if that is whole now, or so long that it has to be broken. */
bool log_source_fill_line(LogSource *source, Bytes *bytes);
