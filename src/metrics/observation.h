/* What one line or record says: some named values, and where in the training they belong. */
#pragma once

#include "metrics/names.h"

enum {
    OBSERVATION_VALUE_LIMIT = 256,
};

/* NaN stands for what is not known. */
typedef struct Position {
    double step;
    double total; /* that the step counts up to */
    double epoch;
    bool is_bar; /* of a progress bar, which is drawn again and again */
} Position;

typedef struct Scalar {
    char name[METRIC_NAME_LIMIT + 1];
    double value;
} Scalar;

typedef struct Observation {
    Position position;
    NameKind step_kind; /* of the name that gave the step */
    size_t count;
    Scalar scalars[OBSERVATION_VALUE_LIMIT];
} Observation;

void observation_reset(Observation *observation);
/* Leaves out what is beyond the limits. */
void observation_add(Observation *observation, const char *name, size_t length, double value);
/* For a kind that is a position. `total` may be NaN. */
void observation_locate(Observation *observation, NameKind kind, double value, double total);
