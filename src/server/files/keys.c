#include "server/files/keys.h"

#include "base/files.h"
#include "base/home.h"
#include "server/key_pair.h"

#define KEYS_FOLDER "files"

enum {
    PUBLIC_FILE_LIMIT = 16 * 1024,
    DIGEST_SIZE = 32,
};

void key_files_clear(KeyFiles *keys)
{
    g_free(keys->key);
    g_free(keys->certificate);
    g_free(keys->fingerprint);
    *keys = (KeyFiles){0};
}

/* The SHA-256 of what is in base64 in that part of the file, when it is cut at `separator`. */
static bool digest_file(const char *path, const char *separator, size_t part, uint8_t *ret_digest,
                        GError **error)
{
    g_autoptr(GString) text = file_read(path, PUBLIC_FILE_LIMIT, error);
    if (!text)
        return false;
    g_auto(GStrv) parts = g_strsplit(text->str, separator, -1);
    if (g_strv_length(parts) <= part)
        return error_set(error, ERROR_INVALID, "%s is damaged; remove it, and a new one is made", path);
    size_t size = 0;
    g_autofree uint8_t *bytes = g_base64_decode(parts[part], &size);
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, bytes, (gssize)size);
    g_checksum_get_digest(sum, ret_digest, &(size_t){DIGEST_SIZE});
    return true;
}

static bool make_certificate(KeyFiles *keys, GError **error)
{
    keys->key = home_path(KEYS_FOLDER "/ftp-key.pem");
    keys->certificate = home_path(KEYS_FOLDER "/ftp-certificate.pem");
    g_autofree char *subject = g_strconcat("/CN=", host_name(), NULL);
    g_autofree char *names = g_strconcat("subjectAltName=DNS:localhost,IP:127.0.0.1,DNS:", host_name(), NULL);
    // clang-format off
    const char *command[] = {
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "36500",
        "-subj", subject, "-addext", names, "-keyout", keys->key, "-out", keys->certificate, NULL,
    };
    // clang-format on
    uint8_t digest[DIGEST_SIZE] = {0};
    if (!key_pair_ensure(keys->key, keys->certificate, command, error) ||
        !digest_file(keys->certificate, "-----", 2, digest, error))
        return false;
    GString *text = g_string_new("SHA256");
    for (size_t index = 0; index < sizeof digest; index++)
        g_string_append_printf(text, ":%02X", digest[index]);
    keys->fingerprint = g_string_free(text, FALSE);
    return true;
}

bool key_files_for_tls(KeyFiles *keys, const Config *config, GError **error)
{
    const TlsFiles *own = &config->files.tls;
    const TlsFiles *given = own->certificate || own->key ? own : &config->team.tls;
    if (!given->certificate != !given->key)
        return error_set(error, ERROR_INVALID, "files.tls needs both `certificate` and `key`");
    if (!given->certificate)
        return make_certificate(keys, error);
    *keys = (KeyFiles){g_strdup(given->key), .certificate = g_strdup(given->certificate)};
    return true;
}

bool key_files_for_ssh(KeyFiles *keys, GError **error)
{
    keys->key = home_path(KEYS_FOLDER "/sftp-key");
    g_autofree char *public = key_pair_ensure_for_ssh(keys->key, "stoker", error);
    uint8_t digest[DIGEST_SIZE] = {0};
    if (!public || !digest_file(public, " ", 1, digest, error))
        return false;
    g_autofree char *text = g_base64_encode(digest, sizeof digest);
    keys->fingerprint = g_strdup_printf("SHA256:%.*s", (int)strcspn(text, "="), text);
    return true;
}
