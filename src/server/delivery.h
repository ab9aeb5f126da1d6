/* Sends a site the blobs that it lacks. */
#pragma once

#include "job/job.h"
#include "server/context.h"

void deliver_package(Site *site, const Job *job, const Task *task, Lifetime *lifetime, DoneCallback done,
                     void *data);
/* Only the manifest, which a site needs to tell the job's own files from its package's. */
void deliver_manifest(Site *site, const Job *job, const Task *task, Lifetime *lifetime, DoneCallback done,
                      void *data);

/* A LINK_LIST, LINK_PACK or LINK_PRUNE request about what the job made in its copy of the package. */
Buffer made_files_request(LinkOperation operation, const Site *site, const Job *job, const Task *task);
