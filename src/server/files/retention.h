/* Deletes ended jobs, with their logs and files, once `disk.retention` has passed. Without that key it does
 * nothing, and sets no timer. */
#pragma once

#include "server/context.h"

/* It goes on until the server's lifetime ends. */
void retention_begin(Server *server);
/* When the job is to be deleted, in microseconds since 1970; or 0. A trial goes with its sweep. */
int64_t retention_deadline(const Server *server, const Job *job);
