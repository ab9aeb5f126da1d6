#include "server/log_text.h"

enum {
    HELD_LIMIT = 1024 * 1024, /* in all; beyond it, unfinished lines are cut */
};

struct LogText {
    Call *call;
    const GArray *sources;
    Buffer *unfinished; /* a line for each source; NULL if there are no labels */
    size_t held;
};

static void log_text_clear(void *data)
{
    const LogText *text = data;
    for (size_t index = 0; text->unfinished && index < text->sources->len; index++)
        buffer_clear(&text->unfinished[index]);
    g_free(text->unfinished);
}

LogText *log_text_new(Call *call, const GArray *sources)
{
    LogText *text = lifetime_alloc(call->lifetime, sizeof(LogText));
    *text = (LogText){.call = call, .sources = sources};
    const char *first = g_array_index(sources, LogSource, 0).label;
    for (guint index = 1; index < sources->len && !text->unfinished; index++) {
        if (!g_str_equal(g_array_index(sources, LogSource, index).label, first))
            text->unfinished = g_new0(Buffer, sources->len);
    }
    lifetime_on_end(call->lifetime, log_text_clear, text);
    return text;
}

static void end_line(LogText *text, size_t source, Bytes rest, Buffer *output)
{
    Buffer *begun = &text->unfinished[source];
    buffer_print(output, "[%s] ", g_array_index(text->sources, LogSource, source).label);
    buffer_append(output, begun->data, begun->size);
    buffer_append(output, rest.data, rest.size);
    buffer_append(output, "\n", 1);
    text->held -= begun->size;
    buffer_clear(begun);
}

void log_text_finish(LogText *text)
{
    AUTO_BUFFER output = {0};
    for (size_t index = 0; text->unfinished && index < text->sources->len; index++) {
        if (text->unfinished[index].size > 0)
            end_line(text, index, (Bytes){0}, &output);
    }
    call_relay(text->call, buffer_bytes(&output));
}

void log_text_add(LogText *text, size_t source, Bytes bytes)
{
    if (!text->unfinished) {
        call_relay(text->call, bytes);
        return;
    }
    AUTO_BUFFER output = {0};
    for (const uint8_t *end; bytes.size > 0 && (end = memchr(bytes.data, '\n', bytes.size));) {
        size_t length = (size_t)(end - bytes.data);
        end_line(text, source, (Bytes){bytes.data, length}, &output);
        bytes = bytes_after(bytes, length + 1);
    }
    buffer_append(&text->unfinished[source], bytes.data, bytes.size);
    text->held += bytes.size;
    call_relay(text->call, buffer_bytes(&output));
    if (text->held > HELD_LIMIT)
        log_text_finish(text);
}
