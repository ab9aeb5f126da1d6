/* Runs a command in a job on this process's standard descriptors: on a terminal of its own if input and
 * output are one, else on pipes. */
#pragma once

#include "cli/command.h"

/* Without `words`, a shell. An `owner` waits for the job to run, and ends it by leaving. Sets the call's exit
 * status to the command's. */
bool terminal_run(Call *call, const json_t *job, const char *const *words, bool owner, GError **error);
