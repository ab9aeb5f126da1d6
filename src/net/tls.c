#include "net/tls.h"

#include "net/openssl.h"

enum {
    RECORD_SIZE = 16 * 1024,
};

struct TlsContext {
    SSL_CTX *settings;
};

struct Tls {
    SSL *session;
    BIO *input;
    BIO *output;
    Buffer early; /* waits for the handshake */
};

static void close_text(BIO **text)
{
    (void)openssl.BIO_free(*text);
}

#define AUTO_TEXT __attribute__((cleanup(close_text))) BIO *

static const char *last_reason(void)
{
    const char *reason = openssl.ERR_reason_error_string(openssl.ERR_peek_last_error());
    return reason ? reason : "OpenSSL gives no reason";
}

static bool trust(SSL_CTX *settings, const TlsSettings *wanted, GError **error)
{
    const char *authorities = wanted->authorities;
    if (!authorities)
        return (wanted->skips_bundle ? openssl.SSL_CTX_set_default_verify_dir
                                     : openssl.SSL_CTX_set_default_verify_paths)(settings) == 1 ||
               error_set(error, ERROR_FAILED, "cannot read the system's certificates: %s", last_reason());
    X509_STORE *store = openssl.SSL_CTX_get_cert_store(settings);
    /* What the user names is trusted, whether or not it is a root. */
    (void)openssl.X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    AUTO_TEXT text = openssl.BIO_new_mem_buf(authorities, -1);
    int count = 0;
    for (X509 *authority; (authority = openssl.PEM_read_bio_X509(text, NULL, NULL, NULL));) {
        count += openssl.X509_STORE_add_cert(store, authority);
        openssl.X509_free(authority);
    }
    return count > 0 || error_set(error, ERROR_FAILED, "the certificate authority is not a PEM certificate");
}

static bool use_certificates(SSL_CTX *settings, const char *certificates, const char *end, GError **error)
{
    AUTO_TEXT text = openssl.BIO_new_mem_buf(certificates, -1);
    X509 *own = openssl.PEM_read_bio_X509(text, NULL, NULL, NULL);
    bool used = own && openssl.SSL_CTX_use_certificate(settings, own) == 1;
    openssl.X509_free(own);
    if (!used)
        return error_set(error, ERROR_FAILED, "the %s certificate cannot be used: %s", end, last_reason());
    for (X509 *issuer; (issuer = openssl.PEM_read_bio_X509(text, NULL, NULL, NULL));) {
        (void)openssl.SSL_CTX_ctrl(settings, SSL_CTRL_CHAIN_CERT, 1, issuer);
        openssl.X509_free(issuer);
    }
    return true;
}

static bool use_key(SSL_CTX *settings, const char *pem, const char *end, GError **error)
{
    AUTO_TEXT text = openssl.BIO_new_mem_buf(pem ? pem : "", -1);
    /* An empty passphrase keeps OpenSSL from asking a terminal for one. */
    EVP_PKEY *key = openssl.PEM_read_bio_PrivateKey(text, NULL, NULL, "");
    if (!key)
        return error_set(error, ERROR_FAILED, "the %s key is not a PEM key without a passphrase", end);
    bool fits = openssl.SSL_CTX_use_PrivateKey(settings, key) == 1 &&
                openssl.SSL_CTX_check_private_key(settings) == 1;
    openssl.EVP_PKEY_free(key);
    return fits ||
           error_set(error, ERROR_FAILED, "the %s key does not belong to the %s certificate", end, end);
}

/* No session is resumed, so none is kept. */
static void configure_server(SSL_CTX *settings)
{
    (void)openssl.SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET |
                                                    SSL_OP_CIPHER_SERVER_PREFERENCE);
    (void)openssl.SSL_CTX_set_num_tickets(settings, 0);
    (void)openssl.SSL_CTX_ctrl(settings, SSL_CTRL_SET_SESS_CACHE_MODE, SSL_SESS_CACHE_OFF, NULL);
    (void)openssl.SSL_CTX_ctrl(settings, SSL_CTRL_MODE, SSL_MODE_RELEASE_BUFFERS, NULL);
}

static bool configure(SSL_CTX *settings, const TlsSettings *wanted, GError **error)
{
    (void)openssl.SSL_CTX_ctrl(settings, SSL_CTRL_SET_MIN_PROTO_VERSION, TLS1_2_VERSION, NULL);
    bool verifies = !wanted->trusts_anyone && !wanted->is_server;
    const char *end = wanted->is_server ? "server" : "client";
    if (wanted->is_server)
        configure_server(settings);
    openssl.SSL_CTX_set_verify(settings, verifies ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, NULL);
    if (verifies && !trust(settings, wanted, error))
        return false;
    return !wanted->certificate || (use_certificates(settings, wanted->certificate, end, error) &&
                                    use_key(settings, wanted->key, end, error));
}

TlsContext *tls_context_new(const TlsSettings *settings, GError **error)
{
    if (!openssl_load(error))
        return NULL;
    TlsContext *context = g_new(TlsContext, 1);
    context->settings =
        openssl.SSL_CTX_new(settings->is_server ? openssl.TLS_server_method() : openssl.TLS_client_method());
    if (!context->settings)
        error_set(error, ERROR_FAILED, "cannot set up TLS: %s", last_reason());
    if (!context->settings || !configure(context->settings, settings, error))
        g_clear_pointer(&context, tls_context_free);
    openssl.ERR_clear_error();
    return context;
}

void tls_context_free(TlsContext *context)
{
    if (context)
        openssl.SSL_CTX_free(context->settings);
    g_free(context);
}

static Tls *make_end(TlsContext *context)
{
    Tls *tls = g_new(Tls, 1);
    *tls = (Tls){
        .session = openssl.SSL_new(context->settings),
        .input = openssl.BIO_new(openssl.BIO_s_mem()),
        .output = openssl.BIO_new(openssl.BIO_s_mem()),
    };
    if (!tls->session || !tls->input || !tls->output)
        g_error("out of memory");
    openssl.SSL_set_bio(tls->session, tls->input, tls->output);
    return tls;
}

Tls *tls_accept(TlsContext *context)
{
    Tls *tls = make_end(context);
    openssl.SSL_set_accept_state(tls->session);
    return tls;
}

Tls *tls_new(TlsContext *context, const char *name)
{
    Tls *tls = make_end(context);
    if (openssl.SSL_set1_host(tls->session, name) != 1)
        g_error("out of memory");
    if (!g_hostname_is_ip_address(name))
        (void)openssl.SSL_ctrl(tls->session, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name,
                               (void *)name);
    (void)openssl.SSL_connect(tls->session);
    return tls;
}

void tls_free(Tls *tls)
{
    if (!tls)
        return;
    openssl.SSL_free(tls->session);
    buffer_clear(&tls->early);
    g_free(tls);
}

bool tls_is_established(const Tls *tls)
{
    return openssl.SSL_is_init_finished(tls->session);
}

static bool explain_failure(const Tls *tls, int code, GError **error)
{
    if (code == SSL_ERROR_ZERO_RETURN)
        return error_set(error, ERROR_UNREACHABLE, "it closed the connection");
    long verdict = openssl.SSL_get_verify_result(tls->session);
    if (verdict != X509_V_OK && openssl.SSL_get_verify_mode(tls->session) == SSL_VERIFY_PEER)
        return error_set(error, ERROR_FAILED, "its certificate is not trusted: %s",
                         openssl.X509_verify_cert_error_string(verdict));
    return error_set(error, ERROR_FAILED, "TLS failed: %s", last_reason());
}

bool tls_receive(Tls *tls, Bytes bytes, Buffer *plain, GError **error)
{
    openssl.ERR_clear_error();
    if (bytes.size > 0 && openssl.BIO_write(tls->input, bytes.data, (int)bytes.size) <= 0)
        g_error("out of memory");
    int count = 0;
    while ((count = openssl.SSL_read(tls->session, buffer_reserve(plain, RECORD_SIZE), RECORD_SIZE)) > 0)
        buffer_commit(plain, (size_t)count);
    int code = openssl.SSL_get_error(tls->session, count);
    if (code != SSL_ERROR_WANT_READ)
        return explain_failure(tls, code, error);
    if (tls->early.size > 0 && openssl.SSL_is_init_finished(tls->session)) {
        tls_send(tls, buffer_bytes(&tls->early));
        buffer_clear(&tls->early);
    }
    return true;
}

/* Writing to memory fails only on a connection that tls_receive() has reported as failed. */
void tls_send(Tls *tls, Bytes bytes)
{
    if (!openssl.SSL_is_init_finished(tls->session))
        buffer_append(&tls->early, bytes.data, bytes.size);
    else if (bytes.size > 0)
        (void)openssl.SSL_write(tls->session, bytes.data, (int)bytes.size);
}

void tls_close(Tls *tls)
{
    if (tls_is_established(tls))
        (void)openssl.SSL_shutdown(tls->session);
}

void tls_take_output(Tls *tls, Buffer *output)
{
    size_t size = openssl.BIO_ctrl_pending(tls->output);
    if (size > 0 && openssl.BIO_read(tls->output, buffer_reserve(output, size), (int)size) > 0)
        buffer_commit(output, size);
}
