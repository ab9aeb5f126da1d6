/* Learning rate schedules. */
#pragma once

#include "model/model.h"

typedef struct Schedule {
    const struct ScheduleKind *kind;
    double rate;
    double a;
    double b;
    const json_t *segments; /* pairs of a limit and a factor */
} Schedule;

/* From the optimizer's description, which must outlive it. */
bool schedule_read(const json_t *optimizer, Schedule *ret_schedule, GError **error);
/* `samples` counts through all passes, and includes the batch. */
double schedule_rate(const Schedule *schedule, int64_t samples, int64_t pass);
