/* Logs in other forms than raw output. */
#pragma once

#include "cli/command.h"
#include "cli/log_reader.h"

/* Writes job-ID.STREAM.log in the current folder for stdout and each stream that has bytes; prints the paths.
 */
bool logs_download(Call *call, const json_t *jobs, const LogQuery *query, GError **error);
/* An array with {"job", "stream", "text"} for each line. When following, those objects alone, one a line. */
bool logs_print_json(Call *call, const json_t *jobs, const LogQuery *query, GError **error);
