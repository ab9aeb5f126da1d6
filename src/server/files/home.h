/* Reaching a user's home, or the shared datasets, through that user's link (wire/home_files.h). */
#pragma once

#include "cloud/lasting_folders.h"
#include "server/context.h"
#include "wire/home_files.h"

/* Without `cloud` it is the default one's, and without `host` that cloud's first. */
Site *home_find_site(const Server *server, int64_t owner, const char *cloud, const char *host,
                     LastingFolder folder, GError **error);
/* Calls back, perhaps at once, when the site is ready; or with ERROR_CLOUD_UNREACHABLE. */
void home_reach(Site *site, Lifetime *lifetime, DoneCallback done, void *data);

/* From a path as users write it to a name below its folder, "" for the top; or NULL. */
char *home_parse_path(const char *path, LastingFolder *ret_folder, GError **error);
/* And back to the path that a container has, to be freed. */
char *home_show_path(LastingFolder folder, const char *name);

/* The start of a request to a site that is ready. */
Buffer home_request(const Site *site, LastingFolder folder, LinkOperation operation, const char *name);
