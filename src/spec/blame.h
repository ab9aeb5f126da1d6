/* Finding the key that an error of job_spec_check() concerns. */
#pragma once

#include "spec/job_spec.h"

/* Such a message begins with its key, as "KEY: " or "`KEY`", after those of the sections that it is in.
 * Returns false, as error_blame() does. */
bool job_spec_blame(const JobSpec *spec, GError **error);
