/* How two stored packages differ, file by file. It blocks. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* `folder` has their manifests and blobs (wire/manifest.h). Returns `files` and `unlisted` as the API gives
 * them.
 */
json_t *packages_compare(const char *folder, const char *before_id, const char *after_id, GError **error);
