/* Refuses a job whose `workdir` or mount source is missing on every host that could run it. */
#pragma once

#include "server/submit_request.h"

/* Calls back once, perhaps at once. A host that does not answer soon is taken to have them. */
void host_paths_check(const SubmitRequest *submission, Lifetime *lifetime, DoneCallback done, void *data);
