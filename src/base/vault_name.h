/* The names under which a user stores secrets and storage keys. */
#pragma once

#include "base/error.h"

/* The error does not quote the name, since it may be a value typed in the wrong place. */
bool vault_name_check(const char *name, GError **error);
