/* Packages in an object store. `server` is the answer to GET /server, with its limits and its `storage`. */
#pragma once

#include <sys/types.h>

#include "base/json.h"
#include "cli/progress.h"
#include "package/package.h"

/* A temporary copy, which goes however this process ends. Starts as all zeros. */
typedef struct FetchedPackage {
    char *folder;
    char *path;  /* within that: an archive or a folder */
    int remover; /* a socket; the process at its other end removes the folder once it is closed */
    pid_t remover_process;
} FetchedPackage;

/* Makes its folder. */
bool fetched_package_begin(FetchedPackage *fetched, GError **error);
/* Such a path is left out: packing would follow a repository's settings, which are whatever its sender chose.
 */
bool path_is_of_git(const char *path);

/* The address is that of an archive, or else of a folder. */
bool stored_package_fetch(FetchedPackage *fetched, const char *address, const json_t *server, GError **error);
void fetched_package_clear(FetchedPackage *fetched);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FetchedPackage, fetched_package_clear)

/* Stores it under user_packages/ in the default bucket, if there is one, and says where. */
bool stored_package_keep(const Package *package, const json_t *server, Progress *progress, GError **error);
