/* Holds a team's user to what the administrator allows on a cloud (spec/allowance.h). */
#pragma once

#include "server/call.h"
#include "server/submit_request.h"

/* The server's own account may ask for anything. */
bool permission_check_job(const Call *call, const SubmitRequest *submission, const RoleList *roles,
                          GError **error);
