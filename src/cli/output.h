/* What commands print. Results go to stdout and all else to stderr. The print_ functions that take a format
 * end the line, and escape whatever in it could act on a terminal. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/json.h"
#include "wire/buffer.h"

#define PRINTED_JSON_FLAGS (JSON_INDENT(2) | JSON_REAL_PRECISION(15))

typedef enum Style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_ACTIVE,
    STYLE_WARNING,
    STYLE_BAD,
} Style;

/* How many columns the stream's terminal has; 0 if it is none, or one that cannot move its cursor. */
size_t terminal_width(FILE *stream);

/* In colour only on a terminal, and unless NO_COLOR is set. Escapes nothing. */
void print_styled(FILE *stream, Style style, const char *text);
void print_result(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A note that begins with the program's name. */
void print_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
void print_json(const json_t *value);
void print_json_line(const json_t *value);

/* Explains a pause: prints the note in a second, unless it is cancelled before. There is one at a time. */
void slow_note_set(const char *format, ...) G_GNUC_PRINTF(1, 2);
void slow_note_cancel(void);

/* Once the reader of a pipe has gone, both end the process quietly, as SIGPIPE does unless it is ignored. */
bool output_write(int descriptor, Bytes bytes, GError **error);
bool output_flush(GError **error);

/* "1 file", "2 files". */
char *count_describe(int64_t count, const char *noun);
