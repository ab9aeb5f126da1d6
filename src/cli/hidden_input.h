/* Reading what must not be seen, nor be on a command line. */
#pragma once

#include "base/error.h"

/* Shows "LABEL: " on standard error, and reads a line without echo from standard input, a terminal. */
char *hidden_prompt(const char *label, GError **error);
/* The text of a file, or with NULL or "-" of standard input, without any byte order mark. */
char *hidden_read(const char *path, GError **error);
