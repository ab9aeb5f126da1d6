#include "server/accounts/browser.h"

#include <inttypes.h>

#define COOKIE_NAME "stoker-console"

enum {
    /* Another port of this host can add cookies of our name, so several are tried. */
    TRY_LIMIT = 16,
};

/* The name has the port in it, so that two servers on one host do not sign each other out. */
static void set_cookie(HttpRequest *request, const char *value, size_t length, int64_t seconds)
{
    const char *host = http_request_header(request, "Host");
    const char *colon = host ? strrchr(host, ':') : NULL;
    guint64 port = 0;
    (void)g_ascii_string_to_unsigned(colon ? colon + 1 : "", 10, 0, G_MAXUINT16, &port, NULL);
    g_autofree char *cookie = g_strdup_printf(
        COOKIE_NAME "-%u=%.*s; Path=/api/; Max-Age=%" PRId64 "; HttpOnly; SameSite=Strict%s", (unsigned)port,
        (int)length, value, seconds, http_request_is_secure(request) ? "; Secure" : "");
    http_add_header(request, "Set-Cookie", cookie);
}

const char *browser_give_token(HttpRequest *request, const Token *token, const char *secret)
{
    const char *digits = secret + strlen(TOKEN_PREFIX);
    size_t half = strlen(digits) / 2;
    set_cookie(request, digits, half, (token->expires_at - g_get_real_time()) / G_USEC_PER_SEC + 1);
    return digits + half;
}

void browser_take_token_back(HttpRequest *request)
{
    set_cookie(request, "", 0, 0);
}

Token *browser_find_token(const Tokens *tokens, const HttpRequest *request, const char *proof)
{
    const char *header = http_request_header(request, "Cookie");
    g_auto(GStrv) cookies = g_strsplit(header ? header : "", ";", -1);
    unsigned tries = 0;
    for (char **cookie = cookies; *cookie && tries < TRY_LIMIT; cookie++) {
        const char *equals = strchr(g_strstrip(*cookie), '=');
        if (!equals || !g_str_has_prefix(*cookie, COOKIE_NAME))
            continue;
        tries++;
        g_autofree char *secret = g_strconcat(TOKEN_PREFIX, equals + 1, proof, NULL);
        Hash hash = hash_of(bytes_of_text(secret));
        Token *token = tokens_find(tokens, &hash);
        if (token)
            return token;
    }
    return NULL;
}
