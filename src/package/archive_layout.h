/* Turns an archive's entries into a tree that can be laid out safely. */
#pragma once

#include "package/listing.h"

/* An entry's path without "./" and doubled or closing slashes; "" for the top. NULL if it is absolute, holds
 * ".." or is beyond the manifest's limits. */
char *archive_path_clean(const char *path, GError **error);

/* Sorts the listing, drops macOS's additions, adds the folders that are implied, and removes a top folder
 * that only wraps the code. Refuses entries below links and links that lead out. It stops early, with a
 * partial listing, at the limit on files. */
bool archive_lay_out(Listing *listing, GError **error);

/* Sets ERROR_INVALID, "the entry PATH PROBLEM", and returns false. */
bool refuse_entry(const char *path, const char *problem, GError **error);
