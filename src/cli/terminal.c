#include "cli/terminal.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/jobs.h"
#include "cli/relay.h"

typedef struct Terminal {
    bool is_present;
    bool is_raw;
    struct termios modes; /* to go back to */
    int signals;
    sigset_t mask;
    bool was_told_to_end;
    int parting_signal; /* that made this process leave, or 0 */
} Terminal;

static struct winsize window_size(void)
{
    struct winsize size = {0};
    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size;
}

static void send_size(Relay *relay)
{
    struct winsize size = window_size();
    uint8_t content[4];
    number_encode(content, 2, size.ws_row);
    number_encode(content + 2, 2, size.ws_col);
    relay_send(relay, PACKET_RESIZE, (Bytes){content, sizeof content});
}

/* Until now Ctrl-C has ended this process, as it should while a job waits. */
static int take_over(Relay *relay, void *data)
{
    static const int taken[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGWINCH};
    Terminal *terminal = data;
    sigset_t set;
    (void)sigemptyset(&set);
    for (size_t index = 0; index < G_N_ELEMENTS(taken); index++) {
        struct sigaction action;
        if (sigaction(taken[index], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)sigaddset(&set, taken[index]);
    }
    terminal->signals = signalfd(-1, &set, SFD_CLOEXEC);
    if (terminal->signals >= 0)
        (void)sigprocmask(SIG_BLOCK, &set, &terminal->mask);
    if (terminal->is_present && tcgetattr(STDIN_FILENO, &terminal->modes) == 0) {
        struct termios raw = terminal->modes;
        cfmakeraw(&raw);
        terminal->is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
        send_size(relay);
    }
    return terminal->signals;
}

static void hand_back(Terminal *terminal)
{
    if (terminal->is_raw)
        (void)tcsetattr(STDIN_FILENO, TCSADRAIN, &terminal->modes);
    if (terminal->signals >= 0)
        (void)sigprocmask(SIG_SETMASK, &terminal->mask, NULL);
    descriptor_close(&terminal->signals);
}

/* An interactive shell ignores TERM, and any command may, so this process must not only pass it on. */
static bool pass_on_signal(Relay *relay, void *data)
{
    Terminal *terminal = data;
    struct signalfd_siginfo received;
    if (read(terminal->signals, &received, sizeof received) != sizeof received)
        return true;
    int number = (int)received.ssi_signo;
    if (number == SIGHUP || (number == SIGTERM && (terminal->is_present || terminal->was_told_to_end)))
        terminal->parting_signal = number;
    else if (number == SIGWINCH)
        send_size(relay);
    else
        relay_send(relay, PACKET_SIGNAL, (Bytes){&(uint8_t){(uint8_t)number}, 1});
    terminal->was_told_to_end |= number == SIGTERM;
    return !terminal->parting_signal;
}

static char *make_target(const Call *call, const json_t *job, const char *const *words, bool owner,
                         const Terminal *terminal)
{
    g_autofree char *task = task_filter(&call->arguments);
    g_autoptr(GString) rest = g_string_new(NULL);
    g_string_printf(rest, "/terminal?own=%s%s", owner ? "true" : "false", task);
    if (terminal->is_present) {
        struct winsize size = window_size();
        g_string_append_printf(rest, "&rows=%u&columns=%u", size.ws_row, size.ws_col);
        query_append(rest, "term", g_getenv("TERM") ? g_getenv("TERM") : "dumb");
    }
    for (; words && *words; words++)
        query_append(rest, "arg", *words);
    return job_target(job, rest->str);
}

bool terminal_run(Call *call, const json_t *job, const char *const *words, bool owner, GError **error)
{
    Terminal terminal = {.is_present = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO), .signals = -1};
    g_autofree char *target = make_target(call, job, words, owner, &terminal);
    RelayEnds ends = {
        .input = STDIN_FILENO,
        .output = STDOUT_FILENO,
        .errors = STDERR_FILENO,
        .on_ready = take_over,
        .on_event = pass_on_signal,
        .data = &terminal,
    };
    int exit_code = EXIT_SIGNAL_BASE + SIGPIPE;
    bool done = relay_run(call->client, target, &ends, &exit_code, error);
    hand_back(&terminal);
    if (!done && terminal.is_raw)
        print_note("%s", "");
    call->exit_status = terminal.parting_signal ? EXIT_SIGNAL_BASE + terminal.parting_signal : exit_code;
    return done;
}
