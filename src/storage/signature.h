/* AWS Signature Version 4, for S3. No I/O. */
#pragma once

#include "storage/settings.h"
#include "wire/buffer.h"

typedef struct SignedParts {
    const char *method;
    const char *path;  /* percent-encoded */
    const char *query; /* likewise, sorted by name, and with "=" after every name */
    Bytes body;
} SignedParts;

/* Adds the date, the body's hash, any session token and the signature to `headers`, which are owned texts of
 * the form "name:value", in lower case up to the colon. All are signed, and `host` must be among them. */
void sign_request(const StorageSettings *settings, const SignedParts *parts, GDateTime *now,
                  GPtrArray *headers);
