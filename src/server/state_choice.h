/* The states that a request asks for. */
#pragma once

#include "server/call.h"

/* By its `state`, which may repeat; all without one. */
bool call_choose_states(const Call *call, bool wanted[JOB_STATE_COUNT], GError **error);
