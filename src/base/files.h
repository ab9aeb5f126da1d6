/* Small file operations. They block, so the server calls them at start-up or off its event loop. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* A descriptor that is closed with its scope; -1 is none. */
#define AUTO_CLOSE __attribute__((cleanup(descriptor_close))) int

void descriptor_close(int *descriptor);
/* Copies `size` bytes of a file, or all that it has if that is less. Sets errno on failure. */
bool descriptor_copy(int source, int target, off_t size);

/* The whole of a file or pipe; more than `limit` bytes is ERROR_TOO_LARGE. */
GString *file_read(const char *path, size_t limit, GError **error);
/* Replaces the file in one step, durably, with mode 0600. */
bool file_replace(const char *path, const void *data, size_t size, GError **error);
/* Makes the folder and its parents, with mode 0700. */
bool folder_make(const char *path, GError **error);
bool folder_sync(const char *path, GError **error);
/* False for NFS, Lustre and whatever else is not known to be a disk of this machine. */
bool path_is_on_local_disk(const char *path);
/* Whether the path is that folder or lies below it, by their texts alone. */
bool path_is_within(const char *path, const char *folder);
