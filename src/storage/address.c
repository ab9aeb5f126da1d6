/* No message here quotes the text, since people put keys into addresses. */
#include "storage/address.h"

#include <string.h>

#include "base/text.h"
#include "base/vault_name.h"

enum {
    BUCKET_NAME_LIMIT = 255,
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

static bool has_scheme(const char *text, const char *scheme)
{
    return text && g_ascii_strncasecmp(text, scheme, strlen(scheme)) == 0;
}

bool is_storage_address(const char *text)
{
    return has_scheme(text, "s3://") || has_scheme(text, "fds://");
}

static bool has_dot_part(const char *key)
{
    g_auto(GStrv) parts = g_strsplit(key, "/", -1);
    return g_strv_contains((const char *const *)parts, ".") ||
           g_strv_contains((const char *const *)parts, "..");
}

bool address_parse(const char *text, Address *ret_address, GError **error)
{
    if (!is_storage_address(text))
        return error_set(error, ERROR_INVALID,
                         "expected an address, as in s3://BUCKET/PATH or fds://BUCKET/PATH");
    const char *bucket = strstr(text, "://") + strlen("://");
    const char *at_sign = memchr(bucket, '@', strcspn(bucket, "/"));
    g_autofree char *key_name = at_sign ? g_strndup(bucket, (size_t)(at_sign - bucket)) : NULL;
    if (key_name && !vault_name_check(key_name, NULL))
        return error_set(
            error, ERROR_INVALID,
            "a key does not belong in an address; store it with `stoker key set NAME`, and write "
            "s3://NAME@BUCKET/PATH");
    bucket = at_sign ? at_sign + 1 : bucket;
    size_t length = strspn(bucket, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");
    if (!g_ascii_isalnum(*bucket) || length > BUCKET_NAME_LIMIT || (bucket[length] && bucket[length] != '/'))
        return error_set(error, ERROR_INVALID,
                         "the address must begin with a bucket's name, of letters, digits, '.', '-' and '_'; "
                         "a key or a port does not belong in it");
    const char *key = bucket[length] ? bucket + length + 1 : "";
    if (strlen(key) > OBJECT_KEY_LIMIT)
        return error_set(error, ERROR_INVALID, "the address's path is longer than the limit of %d bytes",
                         OBJECT_KEY_LIMIT);
    if (!text_is_printable(key) || has_dot_part(key))
        return error_set(
            error, ERROR_INVALID,
            "the address's path holds a control character, invalid UTF-8, or a part that is '.' or "
            "'..'; remove that");
    *ret_address = (Address){has_scheme(text, "fds://"), g_strndup(bucket, length), g_strdup(key),
                             g_steal_pointer(&key_name)};
    return true;
}

void address_clear(Address *address)
{
    g_clear_pointer(&address->bucket, g_free);
    g_clear_pointer(&address->key, g_free);
    g_clear_pointer(&address->key_name, g_free);
}

char *address_key_below(const Address *address, const char *name)
{
    bool needs_slash = *address->key && !g_str_has_suffix(address->key, "/");
    return g_strconcat(address->key, needs_slash ? "/" : "", name, NULL);
}

char *address_format(const Address *address, const char *key)
{
    return g_strconcat(address->is_fds ? "fds://" : "s3://", address->key_name ? address->key_name : "",
                       address->key_name ? "@" : "", address->bucket, "/", key, NULL);
}

GUri *endpoint_parse(const char *text, GError **error)
{
    g_autofree char *full = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);
    g_autoptr(GUri) uri = g_uri_parse(full, G_URI_FLAGS_ENCODED, NULL);
    if (uri && (has_scheme(full, "http://") || has_scheme(full, "https://")) && *g_uri_get_host(uri) &&
        !strpbrk(full, "@?# ") && text_is_printable(full))
        return g_steal_pointer(&uri);
    error_set(error, ERROR_INVALID, "expected an endpoint such as https://HOST:PORT, with no key in it");
    return NULL;
}

static int port_of(GUri *endpoint)
{
    if (g_uri_get_port(endpoint) >= 0)
        return g_uri_get_port(endpoint);
    return g_str_equal(g_uri_get_scheme(endpoint), "https") ? HTTPS_PORT : HTTP_PORT;
}

bool endpoints_share_origin(GUri *first, GUri *second)
{
    return g_str_equal(g_uri_get_scheme(first), g_uri_get_scheme(second)) &&
           g_ascii_strcasecmp(g_uri_get_host(first), g_uri_get_host(second)) == 0 &&
           port_of(first) == port_of(second);
}

size_t endpoint_path_length(GUri *endpoint)
{
    const char *path = g_uri_get_path(endpoint);
    return strlen(path) - (g_str_has_suffix(path, "/") ? 1 : 0);
}

bool endpoints_are_same(GUri *first, GUri *second)
{
    size_t length = endpoint_path_length(first);
    return endpoints_share_origin(first, second) && length == endpoint_path_length(second) &&
           strncmp(g_uri_get_path(first), g_uri_get_path(second), length) == 0;
}

bool region_is_valid(const char *region)
{
    return region && *region && !region[strspn(region, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_")];
}
