/* A task's steps, run ahead of it on the site itself, for a cluster whose compute nodes are offline. They are
 * a task of their own, in a folder inside the real one's, and so outlive the link and the server too. */
#pragma once

#include "cloud/cloud.h"

/* Safe to repeat. If the steps fail, it reports that as the task's end and does not call back. */
void preparation_run(const Placement *placement, const JobSpec *spec, Bytes plan, Lifetime *lifetime,
                     DoneCallback done, void *data);
/* Ends the steps, if they were ever begun. */
void preparation_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
