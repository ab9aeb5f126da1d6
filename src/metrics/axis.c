#include "metrics/axis.h"

#include <glib.h>
#include <math.h>
#include <stdint.h>

/* Whole epochs; 0 if either is unknown. */
static double epochs_between(const Position *earlier, const Position *later)
{
    if (isnan(earlier->epoch) || isnan(later->epoch))
        return 0;
    return (double)((int64_t)later->epoch - (int64_t)earlier->epoch);
}

static double count_laps(const Axis *axis, const Position *position, bool resumes)
{
    const Position *latest = &axis->latest;
    double epochs = epochs_between(latest, position);
    /* Lightning resets its bar first, and then gives it the next epoch's number. */
    if (axis->is_reset && epochs > 0)
        return epochs - 1;
    if ((resumes && axis->lap > 0) || (epochs > 0 && position->step <= latest->step))
        return epochs;
    bool is_counter = position->is_bar || !isnan(position->total);
    return !resumes && is_counter && position->step < latest->step;
}

static void start_laps(Axis *axis, const Position *position, double laps)
{
    const Position *latest = &axis->latest;
    if (latest->total >= latest->step)
        axis->lap = latest->total;
    else
        axis->lap = MAX(axis->lap, latest->step + (position->step == 0));
    axis->offset = MAX(axis->offset + laps * axis->lap, 0);
}

double axis_advance(Axis *axis, const Position *position, bool resumes)
{
    if (isnan(position->step)) {
        /* Among steps, an epoch's summary stays where the epoch ended. */
        if (!axis->has_steps)
            axis->step = isnan(position->epoch) ? axis->step + 1 : position->epoch;
        return axis->step;
    }
    double laps = axis->has_steps ? count_laps(axis, position, resumes) : 0;
    if (laps != 0)
        start_laps(axis, position, laps);
    bool stays_at_zero = position->step == 0 && epochs_between(&axis->latest, position) == 0;
    axis->is_reset = stays_at_zero && (axis->is_reset || laps > 0);
    axis->has_steps = true;
    axis->latest = *position;
    axis->step = axis->offset + position->step;
    return axis->step;
}
