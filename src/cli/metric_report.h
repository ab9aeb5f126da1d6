/* Jobs' curves for people: plots, a table that compares them, and what each task has used. */
#pragma once

#include "cli/output.h"

/* `answers` has one of GET /jobs/{job}/metrics for each job. Without `is_chosen`, which says that the user
 * has named the curves, only the first few are plotted, and usage is not. */
void metric_report_print(const json_t *answers, bool is_chosen);
