#include "why/transcript.h"

#include "base/escape_sequence.h"
#include "base/text.h"

enum {
    LINE_SIZE_LIMIT = 2000,    /* bytes; the rest of a line is dropped */
    QUOTED_LENGTH_LIMIT = 300, /* characters */
};

typedef struct Piece {
    size_t number;
    size_t stream;
    size_t size;
} Piece;

struct Transcript {
    Buffer bytes;
    GArray *pieces;
    size_t sizes[TRANSCRIPT_STREAM_COUNT];
};

/* What a stream has of its next line. */
typedef struct Draft {
    GString *text;
    size_t last_piece;  /* the one after which nothing more comes in this stream */
    Line *under_cursor; /* the line before, if a carriage return ended it */
} Draft;

Transcript *transcript_new(void)
{
    Transcript *transcript = g_new0(Transcript, 1);
    transcript->pieces = g_array_new(false, false, sizeof(Piece));
    return transcript;
}

void transcript_free(Transcript *transcript)
{
    if (!transcript)
        return;
    buffer_clear(&transcript->bytes);
    g_array_unref(transcript->pieces);
    g_free(transcript);
}

void transcript_add(Transcript *transcript, size_t stream, Bytes bytes)
{
    if (stream >= TRANSCRIPT_STREAM_COUNT)
        return;
    Piece piece = {transcript->pieces->len, stream,
                   MIN(bytes.size, TRANSCRIPT_TAIL_SIZE - transcript->sizes[stream])};
    if (piece.size == 0)
        return;
    transcript->sizes[stream] += piece.size;
    buffer_append(&transcript->bytes, bytes.data, piece.size);
    g_array_append_val(transcript->pieces, piece);
}

/* 0 if the text begins with none. Other sequences stay, and a quotation shows them escaped. */
static size_t decoration_length(const char *text)
{
    if (*text != ESCAPE)
        return 0;
    Bytes sequence = bytes_of_text(text);
    sequence.size = escape_sequence_size(sequence);
    return escape_sequence_decorates(sequence) ? sequence.size : 0;
}

static char *undecorate(const char *text)
{
    GString *plain = g_string_new(NULL);
    while (*text) {
        size_t length = decoration_length(text);
        if (length == 0 && *text != '\b')
            g_string_append_c(plain, *text == '\t' ? ' ' : *text);
        text += MAX(length, 1);
    }
    return g_strchomp(g_string_free(plain, FALSE));
}

static void line_free(void *line)
{
    g_free(((Line *)line)->text);
    g_free(line);
}

static void finish_line(GPtrArray *lines, Draft *draft, const Piece *piece, char ending)
{
    g_autofree char *text = undecorate(draft->text->str);
    g_string_truncate(draft->text, 0);
    if (*text) {
        if (draft->under_cursor)
            draft->under_cursor->is_overdrawn = true;
        draft->under_cursor = g_new(Line, 1);
        *draft->under_cursor =
            (Line){.text = g_steal_pointer(&text), .stream = piece->stream, .piece = piece->number};
        g_ptr_array_add(lines, draft->under_cursor);
    }
    if (ending == '\n')
        draft->under_cursor = NULL;
}

static void take_piece(GPtrArray *lines, Draft *draft, const Piece *piece, const char *bytes)
{
    for (const char *byte = bytes; byte < bytes + piece->size; byte++) {
        if (*byte == '\n' || *byte == '\r')
            finish_line(lines, draft, piece, *byte);
        else if (draft->text->len < LINE_SIZE_LIMIT)
            g_string_append_c(draft->text, *byte ? *byte : ' ');
    }
}

GPtrArray *transcript_lines(const Transcript *transcript)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(line_free);
    Draft drafts[TRANSCRIPT_STREAM_COUNT];
    for (size_t stream = 0; stream < TRANSCRIPT_STREAM_COUNT; stream++)
        drafts[stream] = (Draft){.text = g_string_new(NULL)};
    for (size_t index = 0; index < transcript->pieces->len; index++)
        drafts[g_array_index(transcript->pieces, Piece, index).stream].last_piece = index;

    size_t offset = 0;
    for (size_t index = 0; index < transcript->pieces->len; index++) {
        const Piece *piece = &g_array_index(transcript->pieces, Piece, index);
        Draft *draft = &drafts[piece->stream];
        take_piece(lines, draft, piece, (const char *)transcript->bytes.data + offset);
        offset += piece->size;
        if (index == draft->last_piece)
            finish_line(lines, draft, piece, '\n');
    }
    for (size_t stream = 0; stream < TRANSCRIPT_STREAM_COUNT; stream++)
        g_string_free(drafts[stream].text, TRUE);
    return lines;
}

void line_quote(const Line *line, GString *quotation)
{
    g_autofree char *text = text_shorten(line->text, QUOTED_LENGTH_LIMIT);
    g_string_append_printf(quotation, "%s%s", quotation->len ? "\n" : "", text);
}

static bool is_shown(const Line *line, int stream)
{
    return !line->is_overdrawn && (stream < 0 || line->stream == (size_t)stream);
}

static char *quote_from(const GPtrArray *lines, size_t first, int stream, size_t count)
{
    GString *quotation = g_string_new(NULL);
    for (size_t index = first; index < lines->len && count > 0; index++) {
        if (is_shown(lines->pdata[index], stream)) {
            line_quote(lines->pdata[index], quotation);
            count--;
        }
    }
    return g_string_free(quotation, quotation->len == 0);
}

char *lines_quote_first(const GPtrArray *lines, int stream, size_t count)
{
    return quote_from(lines, 0, stream, count);
}

char *lines_quote_last(const GPtrArray *lines, int stream, size_t count)
{
    size_t first = lines->len;
    for (size_t found = 0; first > 0 && found < count; first--)
        found += is_shown(lines->pdata[first - 1], stream);
    return quote_from(lines, first, stream, count);
}
