/* Either end of TLS 1.2 or later. Does no I/O. */
#pragma once

#include "base/error.h"
#include "wire/buffer.h"

/* Each text is PEM, or NULL. */
typedef struct TlsSettings {
    const char *authorities; /* by default the system's */
    const char *certificate; /* ours, and then those that it rests on */
    const char *key;
    bool trusts_anyone;
    /* Of the system's authorities, only those that can be looked up one by one. Reading the rest takes 30 ms.
     */
    bool skips_bundle;
    bool is_server; /* which asks for no certificate */
} TlsSettings;

typedef struct TlsContext TlsContext;
typedef struct Tls Tls;

/* May read the system's certificates, so it blocks. Any thread may call it. */
TlsContext *tls_context_new(const TlsSettings *settings, GError **error);
/* Connections that were made from it go on. */
void tls_context_free(TlsContext *context);

/* The server's certificate must be for `name`, a host or an address. */
Tls *tls_new(TlsContext *context, const char *name);
/* The server's end. */
Tls *tls_accept(TlsContext *context);
void tls_free(Tls *tls);
bool tls_is_established(const Tls *tls);

/* Takes bytes from the peer, and appends to `plain` what they say. ERROR_UNREACHABLE is an orderly close. */
bool tls_receive(Tls *tls, Bytes bytes, Buffer *plain, GError **error);
/* Before the handshake has ended, the bytes wait. */
void tls_send(Tls *tls, Bytes bytes);
/* Tells the peer that nothing more will be sent. */
void tls_close(Tls *tls);
/* Appends what is to go to the peer after any call above. */
void tls_take_output(Tls *tls, Buffer *output);
