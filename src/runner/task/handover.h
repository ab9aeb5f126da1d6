/* Gives a user the files that a job has made as root. No link is followed and no other file system is
 * entered. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "runner/system/failure.h"

typedef struct Heir {
    uid_t user;            /* 0 in a rootless container, where it is the other users' files that are given */
    gid_t group;           /* which the job had too */
    struct timespec since; /* when the task began, by the file system's clock */
} Heir;

/* Each does all that it can, also after a failure. A path that is no folder is none. */

/* For a folder that only the job uses. */
bool hand_over_all(const char *path, Heir heir, Failure *failure);
/* For one that holds others' files too: only what is new, and is root's with the job's group or lies in a
 * folder that is, or in a private one. The search through folders that have not changed has a time limit. */
bool hand_over_new(const char *path, Heir heir, Failure *failure);
