/* PLAN_REMOTE_SHELL (wire/plan.h): runs a command in another task of the gang, as ssh would on a host.
 *
 * It is the runner under another name. It opens a session (wire/session.h) at the door that the roster gives,
 * so the command is inside that task's container and limits, with its variables. */
#pragma once

#include "runner/gang/roster.h"
#include "runner/system/failure.h"

/* Puts the program and a copy of the roster in the scratch folder, which may be NULL if there is none. */
bool remote_shell_install(const char *scratch, const Roster *roster, Failure *failure);
bool remote_shell_is_called(const char *program);
/* `arguments` are [OPTION]... [USER@]HOST WORD..., of which ssh's options and the user are ignored. Returns
 * the command's exit code, or 255. */
int remote_shell_main(char **arguments);
