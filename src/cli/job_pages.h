/* Lists of jobs, a page at a time, so that a long one is never in memory whole. */
#pragma once

#include "cli/client.h"

#define JOB_PAGES_ALL INT64_MAX

/* `page` is an answer of GET /list/jobs, and is borrowed. */
typedef void (*PageVisitor)(void *data, json_t *page);

/* `query` is empty or begins with "&". The list has at most `ended` jobs that have ended. */
bool job_pages_visit(Client *client, const char *query, int64_t ended, PageVisitor visit, void *data,
                     GError **error);
/* Prints the list as print_json() would an array. After an error that is not closed. */
bool job_pages_print_json(Client *client, const char *query, int64_t ended, GError **error);
