#include "metrics/observation.h"

#include <math.h>
#include <string.h>

#define POSITION_LIMIT 1e18

void observation_reset(Observation *observation)
{
    observation->position = (Position){.step = NAN, .total = NAN, .epoch = NAN};
    observation->step_kind = NAME_PLAIN;
    observation->count = 0;
}

void observation_add(Observation *observation, const char *name, size_t length, double value)
{
    if (length == 0 || length > METRIC_NAME_LIMIT || observation->count == OBSERVATION_VALUE_LIMIT)
        return;
    Scalar *scalar = &observation->scalars[observation->count++];
    memcpy(scalar->name, name, length);
    scalar->name[length] = '\0';
    scalar->value = value;
}

void observation_locate(Observation *observation, NameKind kind, double value, double total)
{
    Position *position = &observation->position;
    if (!(value >= 0 && value < POSITION_LIMIT))
        return;
    if (kind == NAME_EPOCH) {
        position->epoch = isnan(position->epoch) ? value : position->epoch;
        return;
    }
    /* Alone, "batch=32" is as likely to be a size. */
    if (kind <= observation->step_kind || (kind == NAME_BATCH && isnan(total) && isnan(position->epoch)))
        return;
    observation->step_kind = kind;
    position->step = value;
    position->total = total < POSITION_LIMIT ? total : NAN;
}
