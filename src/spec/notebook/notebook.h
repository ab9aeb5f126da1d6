/* A notebook is a job with `notebook: true`, whose command is JupyterLab. Here are the rules for its keys,
 * the administrator's limits, and its part of a plan. Pure. */
#pragma once

#include "spec/launchers/launcher.h"

#define NOTEBOOK_NAME "notebook"

extern const Launcher notebook_launcher;

/* Of two time limits. 0 is none, and so is a second one that is unset. */
int64_t shorter_limit(int64_t limit, int64_t other);

/* For any job: refuses keys that do not go with `notebook`. */
bool notebook_check(const JobSpec *spec, GError **error);
/* Gives a notebook the limits that it has not set, and refuses those above the administrator's. A default
 * stays within `longest_run`, unless that is 0. */
bool notebook_settle_limits(JobSpec *spec, const NotebookConfig *config, int64_t longest_run, GError **error);
/* The same refusal for a new timeout, in which 0 is none. */
bool notebook_check_timeout(int64_t timeout, const NotebookConfig *config, GError **error);

/* Has a preparation install JupyterLab, so that a node without a network finds it. */
void notebook_add_to_preparation(const PlanInput *input, Buffer *plan);
