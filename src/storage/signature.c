#include "storage/signature.h"

#include <sodium.h>
#include <string.h>

#define ALGORITHM "AWS4-HMAC-SHA256"

typedef struct Digest {
    uint8_t bytes[crypto_hash_sha256_BYTES];
} Digest;

static char *to_hexadecimal(Digest digest)
{
    size_t size = (2 * sizeof digest.bytes) + 1;
    return sodium_bin2hex(g_malloc(size), size, digest.bytes, sizeof digest.bytes);
}

static char *hash_text(Bytes bytes)
{
    Digest digest;
    crypto_hash_sha256(digest.bytes, bytes.data, bytes.size);
    return to_hexadecimal(digest);
}

static Digest authenticate(Bytes key, const char *text)
{
    Digest digest;
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key.data, key.size);
    crypto_auth_hmacsha256_update(&state, (const uint8_t *)text, strlen(text));
    crypto_auth_hmacsha256_final(&state, digest.bytes);
    return digest;
}

/* The key is derived through each part of the scope in turn. */
static char *sign(const char *secret, const char *scope, const char *text)
{
    g_autofree char *first_key = g_strconcat("AWS4", secret, NULL);
    g_auto(GStrv) parts = g_strsplit(scope, "/", -1);
    Digest key = authenticate(bytes_of_text(first_key), parts[0]);
    for (char **part = parts + 1; *part; part++)
        key = authenticate((Bytes){key.bytes, sizeof key.bytes}, *part);
    return to_hexadecimal(authenticate((Bytes){key.bytes, sizeof key.bytes}, text));
}

/* No name in use begins with another, so whole lines sort as their names do. */
static int compare_headers(const void *first, const void *second)
{
    return strcmp(*(char *const *)first, *(char *const *)second);
}

void sign_request(const StorageSettings *settings, const SignedParts *parts, GDateTime *now,
                  GPtrArray *headers)
{
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    g_autofree char *body_hash = hash_text(parts->body);
    g_ptr_array_add(headers, g_strconcat("x-amz-date:", time, NULL));
    g_ptr_array_add(headers, g_strconcat("x-amz-content-sha256:", body_hash, NULL));
    if (settings->token)
        g_ptr_array_add(headers, g_strconcat("x-amz-security-token:", settings->token, NULL));
    g_ptr_array_sort(headers, compare_headers);

    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint index = 0; index < headers->len; index++) {
        const char *header = headers->pdata[index];
        g_string_append_printf(lines, "%s\n", header);
        g_string_append_printf(names, "%s%.*s", index ? ";" : "", (int)strcspn(header, ":"), header);
    }
    g_autofree char *canonical =
        g_strjoin("\n", parts->method, parts->path, parts->query, lines->str, names->str, body_hash, NULL);
    g_autofree char *canonical_hash = hash_text(bytes_of_text(canonical));
    g_autofree char *scope = g_strdup_printf("%.8s/%s/s3/aws4_request", time, settings->region);
    g_autofree char *text = g_strjoin("\n", ALGORITHM, time, scope, canonical_hash, NULL);
    g_autofree char *signature = sign(settings->secret, scope, text);
    g_ptr_array_add(headers, g_strdup_printf("authorization:" ALGORITHM
                                             " Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                                             settings->key_id, scope, names->str, signature));
}
