/* Asks a site whether some paths exist where its jobs run. */
#pragma once

#include "cloud/cloud.h"

typedef enum PathState {
    PATH_UNKNOWN = '?',
    PATH_MISSING = 'm',
    PATH_FILE = 'f', /* or anything else that is no folder */
    PATH_FOLDER = 'd',
} PathState;

/* `states` has a PathState for each path, or is NULL if the site could not say. */
typedef void (*PathProbeCallback)(void *data, const char *states);

/* The paths are absolute, and end with NULL. A site that only leads to its cloud's nodes, as a login node
 * does, answers only for what it shares with them. */
void path_probe(Site *site, const char *const *paths, Lifetime *lifetime, PathProbeCallback done, void *data);
