/* From a stream's bytes, in pieces of any size, to observations. */
#pragma once

#include "metrics/log_line.h"
#include "metrics/tensorboard.h"
#include "metrics/usage_line.h"
#include "wire/buffer.h"

enum {
    METRIC_LINE_LIMIT = 64 * 1024, /* a longer line is passed over */
};

typedef enum StreamFormat {
    FORMAT_LOG,
    FORMAT_JSON_LINES,
    FORMAT_TENSORBOARD,
    FORMAT_USAGE,
} StreamFormat;

/* Hears only of observations that have a value. */
typedef void (*ObservationCallback)(void *data, const Observation *observation);

/* Set the first three members, and zero the rest. */
typedef struct StreamParser {
    StreamFormat format;
    ObservationCallback observed;
    void *data;

    Buffer unfinished;
    bool is_skipping; /* to the end of a line that is too long */
    LogContext log;
    EventContext events;
    UsageContext usage;
} StreamParser;

void stream_parser_feed(StreamParser *parser, Bytes bytes);
/* At the end of an attempt's stream: reads an unfinished last line, and is then ready for the next attempt.
 */
void stream_parser_finish(StreamParser *parser);
void stream_parser_clear(StreamParser *parser);
