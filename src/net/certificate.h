/* A server's certificate and key, kept up to date with their files. Files that cannot be used, as in the
 * middle of a renewal, leave the last good pair in use, and are reported once on standard error. */
#pragma once

#include "net/tls.h"

typedef struct Certificate Certificate;

/* Blocks. */
Certificate *certificate_load(const char *path, const char *key_path, GError **error);
void certificate_free(Certificate *certificate);
/* Valid until control returns to the loop. */
TlsContext *certificate_context(const Certificate *certificate);
