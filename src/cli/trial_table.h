/* A sweep's trials, the best first. */
#pragma once

#include "cli/client.h"

/* Those that succeeded come first, by their score. `filter` is the end of a query, or "". */
json_t *trials_fetch_ranked(Client *client, const json_t *sweep, const char *filter, GError **error);
void trials_print(const json_t *sweep, const json_t *trials, size_t limit, FILE *stream);
/* For a sweep, its best few after an empty line; for any other job, nothing. */
bool trials_print_best(Client *client, const json_t *job, FILE *stream, GError **error);
