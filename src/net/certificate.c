#include "net/certificate.h"

#include "base/files.h"
#include "base/hash.h"
#include "loop/workers.h"

enum {
    FILE_LIMIT = 1024 * 1024,
    CHECK_MILLISECONDS = 2000,
};

/* Counted, since a worker may be reading the files. */
struct Certificate {
    Lifetime *lifetime;
    TlsContext *context;

    /* The worker's, while there is one. */
    char *path;
    char *key_path;
    Hash last_tried;
    TlsContext *renewed;
    GError *complaint;
};

static bool read_files(void *task, GError **error)
{
    Certificate *certificate = task;
    g_autoptr(GString) chain = file_read(certificate->path, FILE_LIMIT, error);
    g_autoptr(GString) key = chain ? file_read(certificate->key_path, FILE_LIMIT, error) : NULL;
    if (!key)
        return false;
    g_autofree char *both = g_strconcat(chain->str, key->str, NULL);
    Hash hash = hash_of(bytes_of_text(both));
    if (g_str_equal(hash.text, certificate->last_tried.text))
        return true;
    certificate->last_tried = hash;
    certificate->renewed =
        tls_context_new(&(TlsSettings){.certificate = chain->str, .key = key->str, .is_server = true}, error);
    if (!certificate->renewed)
        g_prefix_error(error, "%s and %s: ", certificate->path, certificate->key_path);
    return certificate->renewed != NULL;
}

static void clear(void *data)
{
    Certificate *certificate = data;
    tls_context_free(certificate->context);
    tls_context_free(certificate->renewed);
    g_clear_error(&certificate->complaint);
    g_free(certificate->path);
    g_free(certificate->key_path);
}

static void release(void *certificate)
{
    g_rc_box_release_full(certificate, clear);
}

static void check(void *data);

static void take_files(void *data, const GError *error)
{
    Certificate *certificate = data;
    if (error && !(certificate->complaint && g_str_equal(certificate->complaint->message, error->message)))
        g_printerr("stoker: the earlier certificate stays in use: %s\n", error->message);
    g_clear_error(&certificate->complaint);
    certificate->complaint = error ? g_error_copy(error) : NULL;
    if (certificate->renewed) {
        tls_context_free(certificate->context);
        certificate->context = g_steal_pointer(&certificate->renewed);
    }
    lifetime_after(certificate->lifetime, CHECK_MILLISECONDS, check, certificate);
}

static void check(void *data)
{
    Certificate *certificate = g_rc_box_acquire(data);
    workers_run(certificate->lifetime, read_files, certificate, release, take_files, certificate);
}

Certificate *certificate_load(const char *path, const char *key_path, GError **error)
{
    Certificate *certificate = g_rc_box_new(Certificate);
    *certificate =
        (Certificate){.lifetime = lifetime_new(), .path = g_strdup(path), .key_path = g_strdup(key_path)};
    if (!read_files(certificate, error)) {
        certificate_free(certificate);
        return NULL;
    }
    take_files(certificate, NULL);
    return certificate;
}

void certificate_free(Certificate *certificate)
{
    if (!certificate)
        return;
    lifetime_end(certificate->lifetime);
    release(certificate);
}

TlsContext *certificate_context(const Certificate *certificate)
{
    return certificate->context;
}
