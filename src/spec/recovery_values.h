/* The values that say how a job is warned of its end, and when it is tried again. */
#pragma once

#include "spec/schema.h"

/* The field is an `int64_t`. */
extern const ValueType signal_type;
/* The field is a `char **` of causes and categories (base/failure_kinds.h), or "any". */
extern const ValueType failure_kinds_type;
