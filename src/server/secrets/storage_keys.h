/* Which key opens a user's address in an object store (docs/storage.md).
 *
 * It is the user's key that the address names, or else the one called `default`. Only for the server's own
 * user is there a third choice: the variables and profiles of the account. */
#pragma once

#include "server/context.h"

/* Checks a request's description of a key, and returns what the vault is to keep. */
json_t *storage_key_read(const Server *server, int64_t owner, json_t *request, GError **error);

/* ERROR_INVALID, with the fix, unless the owner has a key for the address that may be used now. */
bool storage_key_check(const Server *server, int64_t owner, const char *address, GError **error);
/* The whole environment for a process of the server's in which bucket_open() (storage/bucket.h) is to open
 * the address for the owner; or NULL with that error. `shell_variables` are those of a request
 * (storage/settings.h), or NULL; they count only for the third choice. */
char **storage_key_environment(const Server *server, int64_t owner, const char *address,
                               const json_t *shell_variables, GError **error);
