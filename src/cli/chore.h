/* What the processes share that the server starts for a job that has ended. */
#pragma once

#include "cli/command.h"

/* Makes this one end with the server, and never bring that back. */
void chore_attach(Call *call);
/* Only the first, for one that has input to read before. */
void chore_end_with_input(void);
