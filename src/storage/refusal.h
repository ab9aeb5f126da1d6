/* From a store's refusal to an error that names the cause and the fix, and never a key. */
#pragma once

#include "storage/bucket.h"

/* `document` is the answer's Error element, or NULL. Returns false. */
bool refusal_report(const Bucket *bucket, const char *host, long status, const json_t *document,
                    GError **error);
