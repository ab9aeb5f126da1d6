/* Starting a child that is talked to over a socket. */
#pragma once

#include <sys/types.h>

/* Returns our end of the socket that is the child's standard input and output, or -1 with errno set. `errors`
 * becomes its standard error. It leads a new session, and has no other descriptor and no ignored signal. */
int spawn_on_socket(char *const *arguments, char *const *environment, int errors, pid_t *ret_child);
