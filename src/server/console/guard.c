#include "server/console/guard.h"

#include "base/text.h"

static char *host_of(const char *scheme, const char *rest)
{
    g_autofree char *url = g_strconcat(scheme, rest, NULL);
    char *host = NULL;
    return rest && g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) ? host : NULL;
}

static bool is_same_name(const char *one, const char *other)
{
    return one && other && g_ascii_strcasecmp(one, other) == 0;
}

static bool is_own_name(const TeamConfig *team, const char *host)
{
    g_autofree char *published = host_of("", team->url);
    g_autofree char *bound = host_of("http://", team->listen);
    return g_hostname_is_ip_address(host) || is_same_name(host, "localhost") ||
           is_same_name(host, published) || is_same_name(host, bound);
}

/* With TLS the certificate has vouched for the name. */
bool guard_check_host(const TeamConfig *team, const HttpRequest *request, GError **error)
{
    if (!http_request_peer(request))
        return true;
    const char *header = http_request_header(request, "Host");
    bool is_plain = header && !http_head_header(http_request_head(request), "Host", 1) &&
                    !header[strspn(header, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[]")];
    g_autofree char *host = is_plain ? host_of("http://", header) : NULL;
    if (!host)
        return error_set(error, ERROR_INVALID,
                         "a request needs one Host header, with a host's name or address");
    g_autofree char *shown = text_excerpt(host);
    return http_request_is_secure(request) || is_own_name(team, host) ||
           error_set(error, ERROR_FORBIDDEN,
                     "this server does not go by the name %s; use its address, or the name in `team.url`",
                     shown);
}

char *request_origin(const HttpRequest *request)
{
    return g_strconcat(http_request_is_secure(request) ? "https://" : "http://",
                       http_request_header(request, "Host"), NULL);
}

bool guard_check_origin(const TeamConfig *team, const HttpRequest *request, GError **error)
{
    const char *origin = http_request_header(request, "Origin");
    const char *site = http_request_header(request, "Sec-Fetch-Site");
    g_autofree char *own = origin ? request_origin(request) : NULL;
    bool is_foreign = (origin && !is_same_name(origin, own) && !is_same_name(origin, team->url)) ||
                      (site && !g_str_equal(site, "same-origin") && !g_str_equal(site, "none"));
    return !is_foreign ||
           error_set(
               error, ERROR_FORBIDDEN,
               "this server takes no requests from other pages than its console; behind a proxy, set `team.url`");
}

void guard_mark_as_data(HttpRequest *request)
{
    if (!http_request_peer(request))
        return;
    http_add_header(request, "Content-Security-Policy",
                    "default-src 'none'; frame-ancestors 'none'; sandbox");
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    http_add_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    http_add_header(request, "Cache-Control", "no-store");
}
