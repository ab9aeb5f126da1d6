/* Which server may open a home's database, when the home may be on NFS and shared by several hosts.
 *
 * The link `owner` names the host. It outlives a crash, because from elsewhere a dead host and a slow one
 * look alike, and only a person can tell. The lock on `server.lock` picks one server on that host. */
#pragma once

#include "base/error.h"

typedef struct Ownership Ownership;

Ownership *ownership_acquire(const char *home, GError **error);
/* False once the lock file has been replaced or removed. Any thread may ask. */
bool ownership_is_intact(const Ownership *ownership);
/* Lets another host have the home after this server has gone. Only right if no job runs on this one. */
void ownership_renounce(const Ownership *ownership);
void ownership_free(Ownership *ownership);

/* Fails, saying where the server runs, if another host owns the home. */
bool ownership_check_host(const char *home, GError **error);
/* See server_take_over(). */
bool ownership_take_over(const char *home, bool force, char **ret_previous, GError **error);
