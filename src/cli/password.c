#include "cli/password.h"

#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LINE_LIMIT = 4096,
};

static struct termios earlier_modes;

static char *read_line(GError **error)
{
    char line[LINE_LIMIT];
    if (!fgets(line, sizeof line, stdin)) {
        error_set(error, ERROR_FAILED, "standard input has ended before a password came");
        return NULL;
    }
    line[strcspn(line, "\r\n")] = '\0';
    return g_strdup(line + (g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}

static void restore_and_end(int number)
{
    (void)tcsetattr(STDIN_FILENO, TCSANOW, &earlier_modes);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static char *ask(const char *prompt, GError **error)
{
    (void)tcgetattr(STDIN_FILENO, &earlier_modes);
    struct termios silent = earlier_modes;
    silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
    sighandler_t earlier_handler = signal(SIGINT, restore_and_end);
    (void)tcsetattr(STDIN_FILENO, TCSANOW, &silent);
    (void)fprintf(stderr, "%s: ", prompt);
    char *line = read_line(error);
    (void)tcsetattr(STDIN_FILENO, TCSANOW, &earlier_modes);
    (void)signal(SIGINT, earlier_handler);
    return line;
}

bool password_is_at_hand(const Arguments *arguments)
{
    return arguments_have(arguments, PASSWORD_FLAG) || isatty(STDIN_FILENO);
}

char *password_read(const Arguments *arguments, const char *prompt, bool is_new, GError **error)
{
    if (!password_is_at_hand(arguments)) {
        error_set(error, ERROR_USAGE,
                  "there is no terminal to ask for the password; give it with " PASSWORD_FLAG);
        return NULL;
    }
    if (!isatty(STDIN_FILENO))
        return read_line(error);
    g_autofree char *password = ask(prompt, error);
    if (!password || !is_new || !*password)
        return g_steal_pointer(&password);
    g_autofree char *again = ask("The same again", error);
    if (again && !g_str_equal(password, again))
        error_set(error, ERROR_FAILED, "the two passwords differ");
    return g_strcmp0(password, again) == 0 ? g_steal_pointer(&password) : NULL;
}
