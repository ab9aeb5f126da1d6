/* Copies a task's output from pipes to the log files (wire/task.h).
 *
 * The pipes are always drained, so neither the limit nor a full disk holds up the task. What cannot be kept
 * is announced and counted. */
#pragma once

#include "runner/system/loop.h"
#include "runner/task/mask.h"
#include "runner/task/records.h"

typedef struct LogStream LogStream;

typedef struct Logs {
    Loop *loop;
    Records *records;
    const char *folder;
    int64_t limit; /* 0 means none */
    Mask *mask;    /* or NULL; it may be set before the first output, and is then the logs' own */
    LogStream *streams;
    LogStream *notes;
    const LogStream *last_written;
    int64_t last_time;
    int64_t kept_bytes; /* those that count towards the limit */
    int64_t lost_bytes;
    int64_t heard_bytes; /* all that the task has written, kept or not */
    int64_t heard_at;    /* the last of those, on the monotonic clock */
    bool limit_reached;
    bool write_failed;
} Logs;

/* `folder` is NULL for the current one. Files that are there already are added to. */
void logs_init(Logs *logs, Loop *loop, Records *records, const char *folder, int64_t limit);
/* The descriptor that writes to a stream, which stays the logs' own; or -1. */
int logs_inlet(Logs *logs, const char *prefix, const char *name, Failure *failure);
/* Copies a FIFO to a stream, and keeps it open for writers that come and go. */
bool logs_follow_fifo(Logs *logs, const char *name, const char *path, Failure *failure);
/* Adds to a stream what the task has written elsewhere. */
void logs_add_output(Logs *logs, const char *name, Bytes output);
/* Adds the runner's own words to a stream, whole or not at all, with no index and whatever the limit. */
void logs_add_own(Logs *logs, const char *name, Bytes text);
/* Whether `test` holds for the last `size` bytes of any stream of text that has grown since the last call. */
bool logs_test_new_tails(Logs *logs, size_t size, bool (*test)(void *context, Bytes tail), void *context);
/* Copies what is in the pipes now. */
void logs_drain(Logs *logs);
/* Appends the last `size` bytes that a stream has got so far. */
void logs_read_tail(Logs *logs, const char *prefix, const char *name, size_t size, Buffer *tail);
/* Adds the line "stoker: TEXT" to the notes, after all output so far. */
void logs_note(Logs *logs, const char *text);
/* The same, and a record with that text. */
void logs_announce(Logs *logs, RecordKind kind, const char *text);
/* Drains, adds the end of all lost output to the notes, and closes everything. The counts stay. */
void logs_close(Logs *logs);
