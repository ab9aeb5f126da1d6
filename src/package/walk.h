/* Lists a folder, leaving out what is ignored. Links are never followed, and only ignore files are opened. */
#pragma once

#include "package/listing.h"

/* Fills the listing from its origin, in no order and without hashes. Far beyond the limit on files, it stops
 * and marks the listing as partial. */
bool walk_folder(Listing *listing, GError **error);
/* Describes a file of that folder by its status. */
void item_set_status(Item *item, const struct stat *status);
/* Returns false, having said what could not be read (by errno) and what to do about it. */
bool report_unreadable(const char *path, GError **error);
