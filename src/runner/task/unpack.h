/* Lays out a package (wire/manifest.h) as a folder that the task may change. */
#pragma once

#include <stdbool.h>

#include "runner/system/failure.h"
#include "wire/manifest.h"

/* The folder `path` appears whole or not at all. */
bool unpack_package(const char *blobs, const char *package, const char *path, Failure *failure);
/* Gives what is at `path` the time of the entry. On failure errno is set. */
bool entry_restore_time(int folder, const char *path, const ManifestEntry *entry);
