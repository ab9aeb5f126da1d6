/* Cloud-ML's `finish_command`. */
#pragma once

#include "spec/job_spec.h"

/* Makes each role's command shell code that runs `finish` last, and exits as the command did. A spec that is
 * wrong in itself is left as it is, for job_spec_check() to refuse. */
bool job_spec_add_finish(JobSpec *spec, const char *finish, GError **error);
