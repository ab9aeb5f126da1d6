#include "cli/password.h"

#include <stdio.h>
#include <unistd.h>

#include "cli/hidden_input.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LINE_LIMIT = 4096,
};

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
    g_autofree char *password = hidden_prompt(prompt, error);
    if (!password || !is_new || !*password)
        return g_steal_pointer(&password);
    g_autofree char *again = hidden_prompt("The same again", error);
    if (again && !g_str_equal(password, again))
        error_set(error, ERROR_FAILED, "the two passwords differ");
    return g_strcmp0(password, again) == 0 ? g_steal_pointer(&password) : NULL;
}
