/* The command that a request describes with ARGUMENT, UNSET, KEEP and VARIABLE. */
#pragma once

#include "wire/buffer.h"

enum {
    STREAM_COUNT = 3,
};

/* For a new process. `ends` become its input, output and errors; if it cannot be run, the last says why. */
_Noreturn void become_command(Bytes request, const int ends[STREAM_COUNT]);
