/* Logs in other forms than raw output. */
#pragma once

#include "cli/command.h"
#include "cli/log_reader.h"

/* Writes job-ID[.LABEL].STREAM.log in the current folder for each stream that has bytes, and for the stdout
 * of a job of one process in any case. Prints the paths. */
bool logs_download(Call *call, const json_t *jobs, const LogQuery *query, GError **error);
/* An array with {"job", "task", "process", "stream", "text"} for each line. When following, those objects
 * alone, one a line. */
bool logs_print_json(Call *call, const json_t *jobs, const LogQuery *query, GError **error);
