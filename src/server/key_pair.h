/* Having another program make a key pair, unless it is there already. These block. */
#pragma once

#include "base/error.h"

/* `command` writes the file `key`, and then the file `public`. */
bool key_pair_ensure(const char *key, const char *public, const char *const *command, GError **error);
/* Returns the path of the public key, to be freed. */
char *key_pair_ensure_for_ssh(const char *key, const char *comment, GError **error);
