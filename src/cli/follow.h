/* Staying with a job that was just submitted, as `run` does. */
#pragma once

#include "cli/command.h"

/* Says the job's id. From here on Ctrl-C detaches, and says how to follow the job and how to stop it. */
void follow_announce(const json_t *job);
/* Prints the log until the job has ended, and gives the call the job's exit status. */
bool follow_to_end(Call *call, json_t *job, GError **error);
