/* Finds the jobs that a submission is to follow. */
#pragma once

#include "server/call.h"

/* The call's state is a SubmitRequest, whose `after` this fills in. Calls back, perhaps at once. */
void earlier_jobs_find(Call *call, DoneCallback done);
