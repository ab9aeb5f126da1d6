#include "metrics/stream_parser.h"

#include <glib.h>
#include <string.h>

#include "metrics/object_text.h"
#include "metrics/terminal_text.h"

static void report(const StreamParser *parser, const Observation *observation)
{
    if (observation->count > 0)
        parser->observed(parser->data, observation);
}

static void read_line(StreamParser *parser, Bytes line)
{
    if (line.size == 0 || line.size > METRIC_LINE_LIMIT)
        return;
    char text[METRIC_LINE_LIMIT + 1];
    Observation observation;
    observation_reset(&observation);
    if (parser->format == FORMAT_LOG) {
        terminal_text_clean(line, text);
        log_line_read(&parser->log, text, &observation);
    } else {
        memcpy(text, line.data, line.size);
        text[line.size] = '\0';
        if (parser->format == FORMAT_USAGE)
            usage_line_read(&parser->usage, text, &observation);
        else
            (void)object_text_read(strchrnul(text, '{'), false, &observation);
    }
    report(parser, &observation);
}

static void keep_unfinished(StreamParser *parser, Bytes part)
{
    parser->is_skipping |= parser->unfinished.size + part.size > METRIC_LINE_LIMIT;
    if (parser->is_skipping)
        buffer_clear(&parser->unfinished);
    else if (part.size > 0)
        buffer_append(&parser->unfinished, part.data, part.size);
}

static void end_line(StreamParser *parser, Bytes last_part)
{
    if (parser->unfinished.size == 0 && !parser->is_skipping) {
        read_line(parser, last_part);
        return;
    }
    keep_unfinished(parser, last_part);
    read_line(parser, buffer_bytes(&parser->unfinished));
    buffer_clear(&parser->unfinished);
    parser->is_skipping = false;
}

static const uint8_t *find_byte(const uint8_t *start, const uint8_t *end, int byte)
{
    const uint8_t *found = memchr(start, byte, (size_t)(end - start));
    return found ? found : end;
}

/* A carriage return ends a line too, so each state of a progress bar is one. */
static void feed_lines(StreamParser *parser, Bytes bytes)
{
    const uint8_t *start = bytes.data;
    const uint8_t *end = start + bytes.size;
    const uint8_t *newline = find_byte(start, end, '\n');
    const uint8_t *carriage_return = find_byte(start, end, '\r');
    for (const uint8_t *stop; (stop = MIN(newline, carriage_return)) < end;) {
        end_line(parser, (Bytes){start, (size_t)(stop - start)});
        start = stop + 1;
        if (stop == newline)
            newline = find_byte(start, end, '\n');
        else
            carriage_return = find_byte(start, end, '\r');
    }
    keep_unfinished(parser, (Bytes){start, (size_t)(end - start)});
}

static void feed_events(StreamParser *parser, Bytes bytes)
{
    buffer_append(&parser->unfinished, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&parser->unfinished);
    for (Bytes event = {0}; tensorboard_next_event(&parser->events, &rest, &event);) {
        Observation observation;
        observation_reset(&observation);
        tensorboard_read_event(&parser->events, event, &observation);
        report(parser, &observation);
    }
    if (rest.size == 0)
        buffer_clear(&parser->unfinished);
    else
        buffer_discard(&parser->unfinished, parser->unfinished.size - rest.size);
}

void stream_parser_feed(StreamParser *parser, Bytes bytes)
{
    if (bytes.size > 0)
        (parser->format == FORMAT_TENSORBOARD ? feed_events : feed_lines)(parser, bytes);
}

void stream_parser_finish(StreamParser *parser)
{
    if (parser->format == FORMAT_LOG || parser->format == FORMAT_JSON_LINES)
        end_line(parser, (Bytes){0});
    buffer_clear(&parser->unfinished);
    parser->is_skipping = false;
    parser->log = (LogContext){0};
    parser->events = (EventContext){0};
    parser->usage.time = 0;
}

void stream_parser_clear(StreamParser *parser)
{
    buffer_clear(&parser->unfinished);
}
