/* What a saved container leaves out: all that is mounted into it, Stoker's own folders, and files that hold
 * one of the job's secrets. */
#pragma once

#include "runner/session/session.h"

/* Each buffer holds texts with their NULs. */
typedef struct Omissions {
    Buffer paths; /* from the root, with no slash before them */
    Buffer secrets;
    size_t longest_secret;
} Omissions;

bool omissions_find(Omissions *omissions, const SessionSetting *setting, Failure *failure);
void omissions_clear(Omissions *omissions);

bool omissions_have(const Omissions *omissions, const char *path);
/* Whether an omitted path lies below this folder, which then may be there only for its sake. */
bool omissions_lie_below(const Omissions *omissions, const char *folder);
/* Leaves the file's offset as it is. */
bool omissions_find_secret(const Omissions *omissions, int file);
