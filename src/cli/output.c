#include "cli/output.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "wire/descriptor.h"

enum {
    DEFAULT_TERMINAL_WIDTH = 80,
    SLOW_NOTE_SECONDS = 1,
    EXIT_BROKEN_PIPE = 128 + SIGPIPE,
};

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",    [STYLE_FAINT] = "2",    [STYLE_GOOD] = "32",
    [STYLE_ACTIVE] = "36", [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
};

static char *slow_note;
/* Why stdout first failed. stdio keeps the fact, but not the reason. */
static int stdout_errno;

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_TERMINAL_WIDTH;
}

static bool takes_colour(FILE *stream)
{
    const char *refusal = g_getenv("NO_COLOR");
    return !(refusal && *refusal) && terminal_width(stream) > 0;
}

void print_styled(FILE *stream, Style style, const char *text)
{
    if (style != STYLE_PLAIN && takes_colour(stream))
        fprintf(stream, "\033[%sm%s\033[0m", style_codes[style], text);
    else
        fputs(text, stream);
}

G_GNUC_PRINTF(2, 0) static char *format_lines(const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    GString *result = g_string_new(prefix);
    for (char **line = lines; *line; line++) {
        g_autofree char *escaped = text_escape(*line);
        g_string_append_printf(result, "%s\n", escaped);
    }
    return g_string_free(result, FALSE);
}

static void flush_stdout(void)
{
    if ((fflush(stdout) != 0 || ferror(stdout)) && !stdout_errno)
        stdout_errno = errno;
}

G_GNUC_PRINTF(3, 0)
static void print_lines(FILE *stream, const char *prefix, const char *format, va_list arguments)
{
    g_autofree char *text = format_lines(prefix, format, arguments);
    /* Flushing on both sides keeps the order where stdout and stderr are one file. */
    flush_stdout();
    fputs(text, stream);
    flush_stdout();
}

void print_result(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_lines(stdout, "", format, arguments);
    va_end(arguments);
}

void print_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_lines(stderr, "", format, arguments);
    va_end(arguments);
}

void print_error(const char *format, ...)
{
    g_autofree char *prefix = g_strconcat(g_get_prgname(), ": ", NULL);
    va_list arguments;
    va_start(arguments, format);
    print_lines(stderr, prefix, format, arguments);
    va_end(arguments);
}

void print_json(const json_t *value)
{
    (void)json_dumpf(value, stdout, PRINTED_JSON_FLAGS);
    putchar('\n');
}

void print_json_line(const json_t *value)
{
    g_autofree char *text = json_to_text(value);
    puts(text);
}

static void write_slow_note(int signal_number G_GNUC_UNUSED)
{
    int saved = errno;
    (void)write_all(STDERR_FILENO, bytes_of_text(slow_note));
    errno = saved;
}

void slow_note_set(const char *format, ...)
{
    slow_note_cancel();
    va_list arguments;
    va_start(arguments, format);
    slow_note = format_lines("", format, arguments);
    va_end(arguments);
    (void)sigaction(SIGALRM, &(struct sigaction){.sa_handler = write_slow_note, .sa_flags = SA_RESTART},
                    NULL);
    (void)alarm(SLOW_NOTE_SECONDS);
}

void slow_note_cancel(void)
{
    (void)alarm(0);
    g_clear_pointer(&slow_note, g_free);
}

static bool refuse_output(int number, GError **error)
{
    if (number == EPIPE)
        _exit(EXIT_BROKEN_PIPE);
    return error_set_errno(error, number, "write the output");
}

bool output_write(int descriptor, Bytes bytes, GError **error)
{
    while (bytes.size > 0) {
        ssize_t count = write(descriptor, bytes.data, bytes.size);
        if (count >= 0)
            bytes = bytes_after(bytes, (size_t)count);
        else if (errno == EAGAIN) /* another program has left the terminal or pipe non-blocking */
            (void)poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return refuse_output(errno, error);
    }
    return true;
}

bool output_flush(GError **error)
{
    flush_stdout();
    return !stdout_errno || refuse_output(stdout_errno, error);
}

char *count_describe(int64_t count, const char *noun)
{
    return g_strdup_printf("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}
