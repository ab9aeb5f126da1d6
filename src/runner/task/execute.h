/* Replaces this process with a command, or explains why that cannot be done. */
#pragma once

#include "runner/system/failure.h"
#include "runner/task/command.h"

/* As a shell has them. */
enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* Looks the program up in the command's own PATH. Returns only on failure, with one of the codes above. */
int execute(const Command *command, const char *workdir, Failure *failure);
