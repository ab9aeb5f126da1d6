/* Why a folder's package lacks something that the folder has. */
#pragma once

/* What a .stokerignore leaves out on the way to this path of the folder, to be freed: the path itself or a
 * folder above it. NULL if git's rules are to blame. */
char *omission_find_stokerignored(const char *origin, const char *path);
