/* Whether a request makes a job, and with which name, folders and reservation. No I/O. */
#pragma once

#include "server/call.h"
#include "server/submit_request.h"

/* The data of the first event of the job with this id. For a resubmission, the call's job is the earlier one.
 */
json_t *decide(const Call *call, SubmitRequest *submission, int64_t id, GError **error);
