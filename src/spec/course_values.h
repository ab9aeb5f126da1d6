/* The values that steer a job's course: what it follows, how it is warned of its end, when it is tried again,
 * and who hears of the result. */
#pragma once

#include "spec/schema.h"

typedef struct NotifySpec {
    char *webhook;
    char *command;
    char **on; /* final states */
} NotifySpec;

/* The field is an `int64_t`. */
extern const ValueType signal_type;

/* The field is a `char **`. */
extern const ValueType failure_kinds_type; /* causes and categories (base/failure_kinds.h), or "any" */
extern const ValueType jobs_type;          /* ids and names */

extern const Key notify_keys[];
