/* The variables that a plan gives its task and its processes. */
#pragma once

#include "spec/launchers/launcher.h"

/* In layers: the submitter's, the launcher's if one is given, the cloud's, the job's, and Stoker's own. */
void plan_add_variables(const LaunchTask *task, const Launcher *launcher, Buffer *plan);
/* To a PLAN_PROCESS that is open. */
void plan_add_process_variables(const LaunchTask *task, int64_t process, Buffer *plan);
/* Whether the job gets that variable from its submitter, whose choice then stands over a default. */
bool plan_inherits(const PlanInput *input, const char *name);
