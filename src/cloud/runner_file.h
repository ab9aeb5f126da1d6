/* The runner's program, for a machine that is to be sent it. */
#pragma once

#include "base/error.h"

/* `processor` is as `uname -m` names it. Blocks. */
GString *runner_file_read(const char *processor, GError **error);
/* What it is called wherever it is installed: a name that only this very build has. */
char *runner_file_name(const GString *program);
