/* What a session leads to: a command on a terminal, a command on pipes, or a port. */
#pragma once

#include "runner/session/session.h"

/* The descriptors are distinct and non-blocking, or -1 once closed. */
typedef struct Endpoint {
    int input;
    int output;
    int errors;
    pid_t command; /* the leader of its process group; 0 for a tunnel, and once it is reaped */
    bool is_tunnel;
} Endpoint;

/* `request` has OpenField. If the command cannot be run, `ret_exit_code` is as a shell would give it; after
 * any other failure it is 0. */
bool endpoint_open(Endpoint *endpoint, Bytes request, const SessionSetting *setting, int *ret_exit_code,
                   Failure *failure);
void endpoint_resize(const Endpoint *endpoint, int64_t rows, int64_t columns);
/* Goes to what is in the terminal's foreground, or to the command's process group. */
void endpoint_signal(const Endpoint *endpoint, int signal_number);
void endpoint_end_input(Endpoint *endpoint);
/* Closes it, with a HUP for a command that still runs. */
void endpoint_hang_up(Endpoint *endpoint);
