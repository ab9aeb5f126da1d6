/* The database's history: migration N takes it from version N to N + 1. Never edit a released one. */
#pragma once

#include <stddef.h>

extern const char *const schema_migrations[];
extern const size_t schema_version;
