#include "storage/refusal.h"

#include "base/text.h"
#include "storage/xml.h"

enum {
    MESSAGE_LIMIT = 200,
    FORBIDDEN = 403,
    NOT_FOUND = 404,
    REQUEST_TIMEOUT = 408,
    TOO_MANY_REQUESTS = 429,
    NOT_IMPLEMENTED = 501,
};

/* Each completes "the key from ...". */
static const char *const key_faults[][2] = {
    {"InvalidAccessKeyId", "is unknown to the store; check its id, and the endpoint"},
    {"SignatureDoesNotMatch", "has the wrong secret; check it"},
    {"ExpiredToken", "has expired; get a new one"},
    {"InvalidToken", "has a wrong session token; get a new one"},
};

/* A store may quote the request. */
static char *quote_store(const StorageSettings *settings, long status, const json_t *document)
{
    const char *code = xml_text(document, "Code");
    const char *message = xml_text(document, "Message");
    if (!code)
        return g_strdup_printf("HTTP status %ld", status);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s%s%s", code, message ? ": " : "", message ? message : "");
    const char *secrets[] = {settings->token, settings->secret, settings->key_id};
    for (size_t index = 0; index < G_N_ELEMENTS(secrets); index++) {
        if (secrets[index] && *secrets[index])
            g_string_replace(text, secrets[index], "***", 0);
    }
    return text_shorten(text->str, MESSAGE_LIMIT);
}

static bool may_pass(long status, const char *code)
{
    return (status / 100 == 5 && status != NOT_IMPLEMENTED) || status == REQUEST_TIMEOUT ||
           status == TOO_MANY_REQUESTS || g_strcmp0(code, "RequestTimeout") == 0 ||
           g_strcmp0(code, "InternalError") == 0 || g_strcmp0(code, "SlowDown") == 0;
}

bool refusal_report(const Bucket *bucket, const char *host, long status, const json_t *document,
                    GError **error)
{
    const char *code = xml_text(document, "Code");
    const char *source = bucket->settings.key_source;
    for (size_t index = 0; index < G_N_ELEMENTS(key_faults); index++) {
        if (g_strcmp0(code, key_faults[index][0]) == 0)
            return error_set(error, ERROR_INVALID, "the key from %s %s (%s said %s)", source,
                             key_faults[index][1], host, code);
    }
    if (g_strcmp0(code, "NoSuchBucket") == 0)
        return error_set(error, ERROR_INVALID,
                         "there is no bucket '%s' at %s; create it, or correct the address",
                         bucket->address.bucket, host);
    if (g_strcmp0(code, "RequestTimeTooSkewed") == 0)
        return error_set(error, ERROR_INVALID,
                         "this machine's clock is too far from that of %s; set it right", host);
    if (g_strcmp0(code, "NoSuchKey") == 0 || (!code && status == NOT_FOUND))
        return error_set(error, ERROR_NOT_FOUND, "there is no such object at %s", host);
    g_autofree char *said = quote_store(&bucket->settings, status, document);
    if (may_pass(status, code))
        return error_set(error, ERROR_UNREACHABLE, "%s is busy or failing (%s)", host, said);
    if (status == FORBIDDEN)
        return error_set(error, ERROR_FAILED,
                         "the key from %s is not allowed to do this in the bucket '%s' (%s said %s)", source,
                         bucket->address.bucket, host, said);
    return error_set(error, ERROR_FAILED, "%s refused (%s)", host, said);
}
