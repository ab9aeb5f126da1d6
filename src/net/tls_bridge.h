/* TLS for code that blocks on, or polls, a plain socket: a thread carries the bytes between that socket and
 * the server. */
#pragma once

#include "net/tls.h"

typedef struct TlsBridge TlsBridge;

/* Takes over `remote`, and blocks for the handshake with `name`. `ret_plain` is the caller's to use and
 * close.
 */
TlsBridge *tls_bridge_new(int remote, TlsContext *context, const char *name, int *ret_plain, GError **error);
/* Ends the connection and the thread. A process that forks does this first. */
void tls_bridge_free(TlsBridge *bridge);
