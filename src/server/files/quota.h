/* Disk quotas. A user's use is that of the last census, and what has been uploaded since. Nobody is refused
 * on that alone: a new census comes first, so deleting helps at once, however it was done. Nothing is
 * measured for a user who has no quota, unless someone asks. */
#pragma once

#include "server/call.h"

/* Reads the database, which is done before any read that is asked for later. It ends with the server's
 * lifetime. */
Quotas *quotas_new(Server *server);

/* Calls back, perhaps at once: with ERROR_DISK_FULL and the fix, unless the user has room for that many more
 * bytes, and at least one. */
void quota_admit(Server *server, int64_t owner, int64_t size, Lifetime *lifetime, DoneCallback done,
                 void *data);
/* Goes on if the call's user has any room. Answers errors itself. */
void quota_guard(Call *call, RouteHandler then);
/* Counts bytes that are being written. */
void quota_charge(Server *server, int64_t owner, int64_t size);

/* Calls back after a census of every cloud, or sooner if that is slow. */
void quota_measure(Server *server, int64_t owner, Lifetime *lifetime, DoneCallback done, void *data);
/* Once the database has it: bytes, 0 for no limit, or SPEC_UNSET for the default. */
void quota_set(Server *server, int64_t owner, int64_t quota);
/* As the API shows it. */
json_t *quota_describe(Server *server, const User *user);
