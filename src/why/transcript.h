/* The ends of a process's streams, merged in the order in which their bytes arrived, and cut into lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "wire/buffer.h"

enum {
    TRANSCRIPT_STREAM_COUNT = 3,
    TRANSCRIPT_TAIL_SIZE = 256 * 1024, /* the most that is taken of each stream */
};

typedef struct Transcript Transcript;

/* Never blank, and without colours. */
typedef struct Line {
    char *text;
    size_t stream;
    size_t piece;      /* the number of the transcript_add() that completed it */
    bool is_overdrawn; /* as a progress bar is by its next state */
} Line;

Transcript *transcript_new(void);
void transcript_free(Transcript *transcript);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transcript, transcript_free)

/* Only copies, so the event loop may call it. */
void transcript_add(Transcript *transcript, size_t stream, Bytes bytes);
/* An array of Line. */
GPtrArray *transcript_lines(const Transcript *transcript);

/* Adds the line to a quotation, made printable and short. */
void line_quote(const Line *line, GString *quotation);
/* A quotation of the first or last lines of a stream, or of all if that is negative; NULL if there are none.
 */
char *lines_quote_first(const GPtrArray *lines, int stream, size_t count);
char *lines_quote_last(const GPtrArray *lines, int stream, size_t count);
