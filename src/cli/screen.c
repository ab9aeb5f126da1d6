#include "cli/screen.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "wire/descriptor.h"

/* The alternate screen, with no cursor, and with long lines cut instead of wrapped. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR "\033[H\033[J"

enum {
    DEFAULT_ROWS = 24,
    FRAME_BUFFER_SIZE = 64 * 1024,
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static struct termios original_modes;
static bool has_keyboard;

static void enter(void)
{
    struct termios modes = original_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    if (has_keyboard)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    (void)write_all(STDOUT_FILENO, bytes_of_text(ENTER));
}

static void leave(void)
{
    (void)write_all(STDOUT_FILENO, bytes_of_text(LEAVE));
    if (has_keyboard)
        (void)tcsetattr(STDIN_FILENO, TCSANOW, &original_modes);
}

static void handle(int number, void (*handler)(int))
{
    (void)sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART | SA_NODEFER},
                    NULL);
}

/* Ctrl-C is one of the two ways to leave, so it is no failure. */
static void end_on_signal(int number)
{
    leave();
    if (number == SIGINT)
        _exit(0);
    handle(number, SIG_DFL);
    (void)raise(number);
}

static void suspend(int number)
{
    int saved = errno;
    leave();
    handle(number, SIG_DFL);
    (void)raise(number);
    handle(number, suspend);
    enter();
    errno = saved;
}

static void interrupt_wait(int number G_GNUC_UNUSED)
{
}

void screen_open(void)
{
    static char frame[FRAME_BUFFER_SIZE];
    (void)setvbuf(stdout, frame, _IOFBF, sizeof frame);
    has_keyboard = tcgetattr(STDIN_FILENO, &original_modes) == 0;
    for (size_t index = 0; index < G_N_ELEMENTS(ending_signals); index++)
        handle(ending_signals[index], end_on_signal);
    handle(SIGTSTP, suspend);
    handle(SIGWINCH, interrupt_wait);
    enter();
}

void screen_close(void)
{
    leave();
    for (size_t index = 0; index < G_N_ELEMENTS(ending_signals); index++)
        handle(ending_signals[index], SIG_DFL);
    handle(SIGTSTP, SIG_DFL);
}

size_t screen_rows(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row ? size.ws_row : DEFAULT_ROWS;
}

void screen_begin_frame(void)
{
    fputs(CLEAR, stdout);
}

bool screen_end_frame(int milliseconds)
{
    (void)fflush(stdout);
    struct pollfd keyboard = {.fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN};
    if (poll(&keyboard, 1, milliseconds) <= 0)
        return true;
    char keys[64];
    ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    return count > 0 && !memchr(keys, 'q', (size_t)count) && !memchr(keys, 'Q', (size_t)count);
}
