/* Reading passwords, which are never taken from the command line. */
#pragma once

#include "cli/options.h"

#define PASSWORD_FLAG "--password-stdin"

/* With PASSWORD_FLAG, the next line of standard input. Otherwise the terminal is asked, twice for a new one.
 */
char *password_read(const Arguments *arguments, const char *prompt, bool is_new, GError **error);
/* Whether password_read() has a way to get one. */
bool password_is_at_hand(const Arguments *arguments);
