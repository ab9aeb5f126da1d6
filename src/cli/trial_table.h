/* A sweep's trials, the best first. */
#pragma once

#include "cli/client.h"

/* `filter` is the end of a query, or "". */
json_t *trials_fetch(Client *client, const json_t *sweep, int64_t limit, const char *filter, GError **error);
/* Says so if there are more than `limit`. */
void trials_print(const json_t *sweep, const json_t *trials, size_t limit, FILE *stream);
/* For a sweep, its best few after an empty line; for any other job, nothing. */
bool trials_print_best(Client *client, const json_t *job, FILE *stream, GError **error);
