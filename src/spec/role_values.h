/* The values that shape a gang. */
#pragma once

#include "spec/schema.h"

extern const ValueType roles_type;     /* the field is JobSpec's `roles`; roles merge by name */
extern const ValueType ports_type;     /* JobSpec's `ports`; they merge by label */
extern const ValueType launcher_type;  /* a `char *`: a launcher's name, or "none" */
extern const ValueType threshold_type; /* an `int64_t`: a count, or 0 for "none" */
