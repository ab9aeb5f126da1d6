/* What --dry-run prints: a job file that can be submitted as it is, with the plan in comments. */
#pragma once

#include "cli/command.h"

/* `answer` is the API's, with `package` (`files`, `size`) if one was scanned. */
bool dry_run_print(const Call *call, const json_t *answer, GError **error);
