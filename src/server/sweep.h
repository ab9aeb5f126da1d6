/* Runs a sweep: makes its trials as there is room for them, hears how each ends, and stops those that fall
 * behind. All that it has in memory can be had again from the states of the sweep and its trials. */
#pragma once

#include "server/live_job.h"

typedef struct Sweep Sweep;

/* It lasts as long as the lifetime, which must end with the sweep's last event. */
Sweep *sweep_begin(LiveJob *live, Lifetime *lifetime);
/* Does what the states of the sweep and its trials call for. Safe to repeat. */
void sweep_advance(LiveJob *live);
/* Brings its sweep's counts into line with the trial's state. */
void sweep_count_trial(LiveJob *trial);
/* Has a trial that has ended report to its sweep. Its EVENT_SCORED must end the lifetime. */
void sweep_take_report(LiveJob *trial, Lifetime *lifetime);
/* For a trial whose end was just posted: takes its report if that needs nothing read, so that the end, the
 * report and the next trial share a commit. */
void sweep_take_plain_report(LiveJob *trial);
