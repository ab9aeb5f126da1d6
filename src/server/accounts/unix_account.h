/* What a user has on the system: a Unix account, and the ssh key by which the server signs in to it. */
#pragma once

#include "server/users.h"

/* Refuses a name that no account may have, root, the server's own account, and a second name for an account.
 * One that this machine does not know is allowed, since the clouds may. */
void unix_account_check(const char *account, Lifetime *lifetime, DoneCallback done, void *data);

/* Gives the public key, borrowed, of the pair at identity_key_path(), which is made if it is not there. */
typedef void (*KeyCallback)(void *data, const char *key, const GError *error);
void unix_account_key(const User *user, Lifetime *lifetime, KeyCallback done, void *data);
