/* The names of a team's users. */
#pragma once

#include "base/error.h"

bool user_name_check(const char *name, GError **error);
