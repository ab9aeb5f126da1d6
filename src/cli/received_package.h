/* A package that arrives on standard input, as an archive in pieces: each a 4-byte length and that many
 * bytes, and the last one empty. `limits` are the server's. */
#pragma once

#include "cli/stored_package.h"

/* Reads all of it. */
bool package_receive(FetchedPackage *fetched, const json_t *limits, GError **error);
/* Puts a folder with the archive's files in its place, so that their ignore files apply. */
bool package_unpack_received(FetchedPackage *fetched, const json_t *limits, GError **error);
