/* What becomes of a disabled user's jobs: they are stopped, since a job can do all that its user could. */
#pragma once

#include "server/users.h"

/* Asks all the user's unfinished jobs to stop, unless the jobs are being read back. */
void stop_jobs_of(Server *server, const User *user);
