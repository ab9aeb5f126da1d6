#include "cli/hidden_input.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum {
    LINE_LIMIT = 4096, /* the terminal driver's, which drops the rest of a longer line */
    FILE_LIMIT = 128 * 1024,
};

static const int fatal_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

static struct termios usual_modes;

static void restore_and_die(int number)
{
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_modes);
    (void)raise(number);
}

static void handle_fatal_signals(void (*handler)(int))
{
    for (size_t index = 0; index < G_N_ELEMENTS(fatal_signals); index++)
        (void)sigaction(fatal_signals[index],
                        &(struct sigaction){.sa_handler = handler, .sa_flags = (int)SA_RESETHAND}, NULL);
}

/* What else was pasted is dropped, and so does not reach the shell. */
char *hidden_prompt(const char *label, GError **error)
{
    if (tcgetattr(STDIN_FILENO, &usual_modes) < 0) {
        error_set_errno(error, errno, "ask on the terminal");
        return NULL;
    }
    struct termios quiet = usual_modes;
    quiet.c_lflag = (quiet.c_lflag & ~(tcflag_t)ECHO) | ICANON | ECHONL;
    handle_fatal_signals(restore_and_die);
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &quiet);
    (void)fprintf(stderr, "%s: ", label);
    char line[LINE_LIMIT];
    ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, line, sizeof line));
    int waiting = 0;
    (void)ioctl(STDIN_FILENO, FIONREAD, &waiting);
    (void)tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_modes);
    handle_fatal_signals(SIG_DFL);
    if (count <= 0)
        error_set(error, ERROR_FAILED, "nothing was typed");
    else if (waiting > 0 || count == LINE_LIMIT)
        error_set(error, ERROR_FAILED, "a prompt takes one line of less than 4 KiB; use a file or a pipe");
    else
        return g_strndup(line, (size_t)count - (line[count - 1] == '\n'));
    return NULL;
}

static GString *read_input(GError **error)
{
    g_autoptr(GString) bytes = g_string_sized_new(FILE_LIMIT + 1);
    g_string_set_size(bytes, fread(bytes->str, 1, FILE_LIMIT + 1, stdin));
    if (ferror(stdin))
        error_set_errno(error, errno, "read standard input");
    else if (bytes->len > FILE_LIMIT)
        error_set(error, ERROR_TOO_LARGE, "standard input is far longer than a secret or a key may be");
    else
        return g_steal_pointer(&bytes);
    return NULL;
}

char *hidden_read(const char *path, GError **error)
{
    g_autoptr(GString) bytes =
        path && !g_str_equal(path, "-") ? file_read(path, FILE_LIMIT, error) : read_input(error);
    if (!bytes)
        return NULL;
    g_autoptr(GString) text = text_decode(bytes->str, bytes->len);
    if (text && strlen(text->str) == text->len)
        return g_strdup(text->str);
    error_set(error, ERROR_INVALID, "a variable cannot hold a zero byte; encode the value, as with base64");
    return NULL;
}
