/* The checks of a submission that must ask its cloud. */
#pragma once

#include "server/call.h"
#include "server/submit_request.h"

/* The call's state is a SubmitRequest, whose cloud has been reached. Calls back, perhaps at once. */
void preflight_run(Call *call, DoneCallback done);
/* For a dry run: what a client must know of the job's cloud to check the command against its files. */
json_t *preflight_describe_surroundings(const SubmitRequest *submission);
