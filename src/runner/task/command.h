/* Turns the values of a plan (wire/plan.h) into a command line and an environment. */
#pragma once

#include "runner/task/values.h"

/* Strings as exec takes them. */
typedef struct Strings {
    Buffer storage; /* each with its NUL */
    char **items;   /* ends with NULL */
} Strings;

typedef struct Command {
    Strings arguments;
    Strings environment;
} Command;

#define AUTO_COMMAND __attribute__((cleanup(command_clear))) Command

Command command_of_step(Bytes plan, Bytes step, const Facts *facts);
/* `snapshot` (runner/task/snapshot.h) is empty unless a set-up phase has ended. */
Command command_of_process(Bytes plan, Bytes snapshot, Bytes process, const Facts *facts);
/* What `request` (OpenField) asks for, with the snapshot's variables if it has any, else the first process's.
 */
Command command_of_session(Bytes plan, Bytes snapshot, Bytes request, const Facts *facts);
/* NULL if it is not set. */
const char *command_variable(const Command *command, const char *name);
void command_clear(Command *command);
