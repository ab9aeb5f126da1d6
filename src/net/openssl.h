/* OpenSSL, loaded when it is first needed. */
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/error.h"

// clang-format off
#define OPENSSL_FUNCTIONS(EACH) \
    EACH(BIO_ctrl_pending) \
    EACH(BIO_free) \
    EACH(BIO_new) \
    EACH(BIO_new_mem_buf) \
    EACH(BIO_read) \
    EACH(BIO_s_mem) \
    EACH(BIO_write) \
    EACH(ERR_clear_error) \
    EACH(ERR_peek_last_error) \
    EACH(ERR_reason_error_string) \
    EACH(EVP_PKEY_free) \
    EACH(PEM_read_bio_PrivateKey) \
    EACH(PEM_read_bio_X509) \
    EACH(SSL_CTX_check_private_key) \
    EACH(SSL_CTX_ctrl) \
    EACH(SSL_CTX_free) \
    EACH(SSL_CTX_get_cert_store) \
    EACH(SSL_CTX_new) \
    EACH(SSL_CTX_set_default_verify_dir) \
    EACH(SSL_CTX_set_default_verify_paths) \
    EACH(SSL_CTX_set_num_tickets) \
    EACH(SSL_CTX_set_options) \
    EACH(SSL_CTX_set_verify) \
    EACH(SSL_CTX_use_PrivateKey) \
    EACH(SSL_CTX_use_certificate) \
    EACH(SSL_connect) \
    EACH(SSL_ctrl) \
    EACH(SSL_free) \
    EACH(SSL_get_error) \
    EACH(SSL_get_verify_mode) \
    EACH(SSL_get_verify_result) \
    EACH(SSL_is_init_finished) \
    EACH(SSL_new) \
    EACH(SSL_read) \
    EACH(SSL_set1_host) \
    EACH(SSL_set_accept_state) \
    EACH(SSL_set_bio) \
    EACH(SSL_shutdown) \
    EACH(SSL_write) \
    EACH(TLS_client_method) \
    EACH(TLS_server_method) \
    EACH(X509_STORE_add_cert) \
    EACH(X509_STORE_set_flags) \
    EACH(X509_free) \
    EACH(X509_verify_cert_error_string)
// clang-format on

typedef struct Openssl {
#define DECLARE(name) __typeof__(name) *name;
    OPENSSL_FUNCTIONS(DECLARE)
#undef DECLARE
} Openssl;

/* Filled by openssl_load(), which any thread may call, and again. */
extern Openssl openssl;

bool openssl_load(GError **error);
