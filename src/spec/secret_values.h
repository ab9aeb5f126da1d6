/* A job's `secrets`. The spec has only their names. */
#pragma once

#include "spec/schema.h"

/* The field is a `json_t *` object, with the name of a secret for each variable; or NULL. */
extern const ValueType secrets_type;
