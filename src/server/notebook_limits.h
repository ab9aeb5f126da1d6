/* What the server decides for a notebook (spec/notebook/notebook.h). Any other job passes unchanged. */
#pragma once

#include "server/context.h"
#include "server/submit_request.h"

/* For a submission whose cloud is chosen: gives it its folder and its limits. */
bool notebook_settle(const Server *server, SubmitRequest *submission, GError **error);
/* What the administrator and the job's queue allow; 0 for any. */
int64_t notebook_longest_timeout(const Server *server, const Job *job);
/* For the data of an EVENT_UPDATED. */
bool notebook_check_changes(const Server *server, const Job *job, const json_t *changes, GError **error);
