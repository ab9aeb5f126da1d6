/* Checking the password that came with a request, within the limits on attempts. */
#pragma once

#include "server/accounts/accounts.h"

/* `hash` is as password_check() gives it. */
typedef void (*SignInHandler)(Call *call, const User *user, const char *hash);

/* Goes on only if the password is that user's. Answers errors itself, and puts failures into the audit trail.
 */
void sign_in_check(Call *call, const char *name, const char *password, SignInHandler then);
