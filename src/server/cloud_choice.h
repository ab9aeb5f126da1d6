/* Where a new job is to run: on a cloud, in a framework, or in one that is launched for it. */
#pragma once

#include "server/call.h"
#include "server/submit_request.h"

/* The call's state is the submission, which gets its cloud and group. With a framework of its own, those are
 * that one's, until cloud_choice_enter() is called. Calls back, perhaps at once, with the call. */
void cloud_choice_make(Call *call, DoneCallback done);
/* Makes a framework the submission's cloud, and keeps that in memory for as long as the call. */
void cloud_choice_enter(Call *call, Cloud *allocation);
/* Refuses a framework that has ended since it was chosen, and for now a cloud whose link has just been lost.
 */
bool cloud_choice_check(const SubmitRequest *submission, GError **error);
