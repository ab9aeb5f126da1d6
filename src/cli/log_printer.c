#include "cli/log_printer.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/output.h"

#define ERASE_LINE "\r\033[K"
#define STOP_WRAPPING "\033[?7l"
#define RESUME_WRAPPING "\033[?7h"

LogPrinter log_printer_make(int output)
{
    struct stat one;
    struct stat other;
    bool shares_file = fstat(output, &one) == 0 && fstat(STDERR_FILENO, &other) == 0 &&
                       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
    return (LogPrinter){
        .output = output, .shares_file = shares_file, .is_terminal = terminal_width(stderr) > 0};
}

void log_printer_end_line(LogPrinter *printer)
{
    if (printer->is_mid_line)
        (void)output_write(STDERR_FILENO, bytes_of_text("\n"), NULL);
    printer->is_mid_line = false;
}

static int output_for(const LogPrinter *printer, const LogSource *source)
{
    return source->stream == STREAM_STDOUT ? printer->output : STDERR_FILENO;
}

/* The first failure is kept for the next flush. */
static void put(LogPrinter *printer, int output, Bytes bytes)
{
    if (printer->shows_redrawn)
        (void)output_write(STDERR_FILENO, bytes_of_text(ERASE_LINE), NULL);
    printer->shows_redrawn = false;
    if (!printer->failure)
        (void)output_write(output, bytes, &printer->failure);
}

static void put_batch(LogPrinter *printer)
{
    if (printer->batch.size > 0)
        put(printer, printer->batch_output, buffer_bytes(&printer->batch));
    buffer_clear(&printer->batch);
}

static void put_raw(LogPrinter *printer, const LogSource *source, Bytes bytes)
{
    LogStream stream = source->stream;
    put_batch(printer);
    if ((stream == STREAM_NOTES || stream == STREAM_SERVER) && stream != printer->latest)
        log_printer_end_line(printer);
    if (stream != STREAM_STDOUT || printer->shares_file) {
        printer->is_mid_line = bytes.data[bytes.size - 1] != '\n';
        printer->latest = stream;
    }
    put(printer, output_for(printer, source), bytes);
}

/* What a terminal would be left with, less the line's end. */
static Bytes last_state(const Buffer *line)
{
    Bytes text = buffer_bytes(line);
    while (text.size > 0 && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
        text.size--;
    const uint8_t *turn = memrchr(text.data, '\r', text.size);
    return turn ? bytes_after(text, (size_t)(turn - text.data) + 1) : text;
}

static void append_text(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static void append_labelled(Buffer *buffer, const LogSource *source)
{
    Bytes text = last_state(&source->line);
    append_text(buffer, "[");
    append_text(buffer, source->label);
    append_text(buffer, "] ");
    buffer_append(buffer, text.data, text.size);
}

static void end_merged_line(void *data, LogSource *source)
{
    LogPrinter *printer = data;
    if (printer->batch_output != output_for(printer, source))
        put_batch(printer);
    printer->batch_output = output_for(printer, source);
    append_labelled(&printer->batch, source);
    append_text(&printer->batch, "\n");
    buffer_discard(&source->line, source->line.size);
    if (printer->redrawn == source)
        printer->redrawn = NULL;
}

/* Drops what has been drawn over, but for the return that marks the line as one that is redrawn. True if that
 * made it shorter. */
static bool condense(LogPrinter *printer, LogSource *source)
{
    Bytes line = buffer_bytes(&source->line);
    if (!memchr(line.data, '\r', line.size))
        return false;
    size_t start = (size_t)(last_state(&source->line).data - line.data);
    buffer_discard(&source->line, start > 0 ? start - 1 : 0);
    printer->redrawn = source;
    return start > 1;
}

static bool write_bytes(void *data, LogSource *source, Bytes bytes, GError **error G_GNUC_UNUSED)
{
    LogPrinter *printer = data;
    if (!source->is_merged) {
        put_raw(printer, source, bytes);
        return true;
    }
    log_printer_end_line(printer);
    while (bytes.size > 0) {
        bool is_full = log_source_fill_line(source, &bytes);
        bool has_newline = buffer_text(&source->line)[source->line.size - 1] == '\n';
        if (has_newline || (!condense(printer, source) && is_full))
            end_merged_line(printer, source);
    }
    return true;
}

static void show_redrawn(LogPrinter *printer)
{
    AUTO_BUFFER text = {0};
    append_text(&text, ERASE_LINE STOP_WRAPPING);
    append_labelled(&text, printer->redrawn);
    append_text(&text, RESUME_WRAPPING);
    (void)output_write(STDERR_FILENO, buffer_bytes(&text), NULL);
    printer->shows_redrawn = true;
}

static bool flush(void *data, GError **error)
{
    LogPrinter *printer = data;
    put_batch(printer);
    if (printer->redrawn && printer->is_terminal)
        show_redrawn(printer);
    if (!printer->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&printer->failure));
    return false;
}

const LogSink log_printer_sink = {write_bytes, end_merged_line, flush};
