/* Answers a registry's challenge: with the login itself, or with a token that its realm gives for that. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* From the form that the Docker API's X-Registry-Auth has; NULL gives NULL. */
json_t *login_decode(const char *encoded);

/* The value of a parameter, as in `Bearer realm="https://a.example/token",service=b`; or NULL. */
char *challenge_parameter(const char *challenge, const char *name);

/* The value for Authorization. `login` may be NULL. `address` is the registry's, and `scopes` end with NULL.
 */
char *login_answer(const json_t *login, const char *challenge, const char *address, char *const *scopes,
                   GError **error);
