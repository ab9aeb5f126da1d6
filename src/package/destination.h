/* Writing downloaded files beneath a folder, and nowhere else: no link on the way to a path is followed, and
 * one at its end is replaced. Missing folders are made. A file appears only once it is whole. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Destination {
    char *path; /* for messages */
    char *name; /* the last part */
    char *temporary;
    int parent;
} Destination;

/* `path` is relative to `folder`, and is checked. */
Destination *destination_new(const char *folder, const char *path, GError **error);
/* Removes an unfinished file. */
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* A descriptor of an empty, hidden file, or -1. Calling it again starts over. */
int destination_begin_file(Destination *destination, GError **error);
/* `modified` is in nanoseconds since 1970. */
bool destination_finish_file(Destination *destination, int file, unsigned mode, int64_t modified,
                             GError **error);
bool destination_make_link(Destination *destination, const char *target, GError **error);
