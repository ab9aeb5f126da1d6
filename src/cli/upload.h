/* Packing a job's code and sending what the server lacks of it. If a file changes meanwhile, the error is
 * ERROR_PACKAGE_MISSING: scan again. */
#pragma once

#include "cli/client.h"
#include "cli/progress.h"
#include "package/package.h"
#include "spec/job_spec.h"

/* Scans within the server's limits, and prints the warnings. `progress` must outlive the package. */
Package *upload_scan(Client *client, const JobSpec *spec, Progress *progress, GError **error);
bool upload_send(Client *client, const Package *package, Progress *progress, GError **error);
