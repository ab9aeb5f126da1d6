/* The steps of one curve. A step is taken as it was written, unless it starts over with each epoch or bar:
 * then the laps are laid end to end. A new attempt that goes back to a checkpoint goes back here too. */
#pragma once

#include "metrics/observation.h"

/* Zeroed, it is that of a new curve. */
typedef struct Axis {
    double step;     /* given last */
    bool has_steps;  /* some point has had a step of its own, so the members below are set */
    Position latest; /* of the last such point */
    double offset;   /* where the present lap starts */
    double lap;      /* the length of the one before */
    bool is_reset;   /* the lap began at 0 under the last epoch's number, and has not moved since */
} Axis;

/* The step of the next point. `resumes` says that it is the first of a further attempt. */
double axis_advance(Axis *axis, const Position *position, bool resumes);
