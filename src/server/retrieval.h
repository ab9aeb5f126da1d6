/* Fetches what a task leaves on a site of its own (cloud/cloud.h) to the same paths on this machine: its
 * outputs, what it made in its copy of the package, and last its records. Then it removes the records there,
 * which tells the runner that it may go. */
#pragma once

#include "cloud/cloud.h"

/* Safe to repeat. What cannot be read, or is past the limits, is named in the ending's `loss`. */
void retrieval_begin(const Placement *placement, json_t *ending, Lifetime *lifetime, DoneCallback done,
                     void *data);
