/* The checks of a submission that must ask its cloud. */
#pragma once

#include "server/call.h"

/* The call's state is a SubmitRequest, whose cloud has been reached. Calls back, perhaps at once. */
void preflight_run(Call *call, DoneCallback done);
