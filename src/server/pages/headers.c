/* Heads are never copied, but written anew from what was parsed.
 *
 * Cookies ignore ports. So where pages differ only by theirs, a page's cookies get its label before their
 * names in the browser, and it is shown no others. */
#include "server/dashboard.h"
#include "server/pages/page.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A name that ends in a hyphen stands for all that begin so. */
static const char *const of_one_connection[] = {
    "Connection", "Content-Length",    "Keep-Alive", "Proxy-", "TE",
    "Trailer",    "Transfer-Encoding", "Upgrade",    NULL,
};
static const char *const not_for_tasks[] = {"Cookie",    "Expect",   "Forwarded", "X-Forwarded-",
                                            "X-Real-IP", "X-Scheme", NULL};
/* These would open the page to other origins, hold for all ports of its host, outlast it, or command a proxy.
 */
static const char *const not_for_browsers[] = {
    "Access-Control-",
    "Alt-Svc",
    "Clear-Site-Data",
    "Cross-Origin-Resource-Policy",
    "NEL",
    "Report-To",
    "Strict-Transport-Security",
    "Set-Cookie2",
    "X-Accel-",
    "X-Sendfile",
    NULL,
};

static bool is_among(const char *name, const char *const *names)
{
    for (; *names; names++) {
        size_t length = strlen(*names);
        if (g_ascii_strncasecmp(name, *names, length) == 0 && (!name[length] || name[length - 1] == '-'))
            return true;
    }
    return false;
}

/* The items of all headers of that name, without the spaces around them. */
static char **split_headers(const HttpHead *head, const char *name, const char *separator)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    const char *value = NULL;
    for (size_t index = 0; (value = http_head_header(head, name, index)); index++) {
        g_auto(GStrv) parts = g_strsplit(value, separator, -1);
        for (char **part = parts; *part; part++) {
            if (*g_strstrip(*part))
                g_strv_builder_add(items, *part);
        }
    }
    return g_strv_builder_end(items);
}

/* Each name, then its value. */
static char **select_headers(const HttpHead *head, const char *const *unwanted)
{
    g_auto(GStrv) named_by_peer = split_headers(head, "Connection", ",");
    g_autoptr(GStrvBuilder) selected = g_strv_builder_new();
    GString **texts = (GString **)head->headers->pdata;
    for (size_t index = 0; index + 1 < head->headers->len; index += 2) {
        const char *name = texts[index]->str;
        const char *value = texts[index + 1]->str;
        if (!is_among(name, of_one_connection) && !is_among(name, unwanted) &&
            !is_among(name, (const char *const *)named_by_peer) && !strpbrk(value, "\r\n"))
            g_strv_builder_add_many(selected, name, value, NULL);
    }
    return g_strv_builder_end(selected);
}

bool request_is_chunked(const HttpHead *head)
{
    return http_head_header(head, "Transfer-Encoding", 0) != NULL;
}

bool request_wants_websocket(const HttpHead *head)
{
    const char *upgrade = http_head_header(head, "Upgrade", 0);
    return upgrade && g_ascii_strcasecmp(upgrade, "websocket") == 0 && g_str_equal(head->method, "GET") &&
           head->body_size <= 0 && !request_is_chunked(head);
}

char **request_cookies(const HttpHead *head)
{
    return split_headers(head, "Cookie", ";");
}

static char *cookie_prefix(const Page *page)
{
    return page->own_port ? g_strconcat(page->label, ".", NULL) : g_strdup("");
}

static bool is_own_cookie(const char *cookie)
{
    const char *bare =
        g_ascii_strncasecmp(cookie, "__Host-", strlen("__Host-")) == 0 ? strchr(cookie, '-') + 1 : cookie;
    return g_str_has_prefix(bare, OWN_COOKIE_PREFIX);
}

static void write_cookies(const Page *page, const HttpHead *head, GString *text)
{
    g_autofree char *prefix = cookie_prefix(page);
    g_auto(GStrv) cookies = request_cookies(head);
    size_t count = 0;
    for (char **cookie = cookies; *cookie; cookie++) {
        if (g_str_has_prefix(*cookie, prefix) && !is_own_cookie(*cookie) && !strpbrk(*cookie, "\r\n"))
            g_string_append_printf(text, "%s%s", count++ ? "; " : "Cookie: ", *cookie + strlen(prefix));
    }
    if (count > 0)
        g_string_append(text, "\r\n");
}

char *headers_write_request(const Page *page, const HttpRequest *request)
{
    const HttpHead *head = http_request_head(request);
    const char *token = page->port == TUNNEL_TO_PAGE ? page->job->secret : NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s HTTP/1.1\r\n", head->method, head->target->str);
    g_auto(GStrv) headers = select_headers(head, not_for_tasks);
    for (char **header = headers; *header; header += 2) {
        if (!token || !is_among(header[0], NAMES("Authorization")))
            g_string_append_printf(text, "%s: %s\r\n", header[0], header[1]);
    }
    write_cookies(page, head, text);
    if (token)
        g_string_append_printf(text, "Authorization: token %s\r\n", token);
    else if (job_has_dashboard(page->job) && !http_head_header(head, "Authorization", 0))
        g_string_append_printf(text, "Authorization: Bearer %s\r\n", page->job->secret);
    g_string_append_printf(text, "X-Forwarded-For: %s\r\nX-Forwarded-Proto: %s\r\n",
                           http_request_peer(request), page->pages->is_secure ? "https" : "http");
    if (request_wants_websocket(head))
        g_string_append(text, "Connection: Upgrade\r\nUpgrade: websocket\r\n");
    else if (request_is_chunked(head))
        g_string_append(text, "Transfer-Encoding: chunked\r\n");
    else if (head->body_size >= 0)
        g_string_append_printf(text, "Content-Length: %" G_GINT64_FORMAT "\r\n", head->body_size);
    g_string_append(text, "\r\n");
    return g_string_free(text, FALSE);
}

/* Without Domain, a cookie is for the page's host alone. One without a name could pass for any. */
static void pass_cookie(const Page *page, const char *value, HttpRequest *request)
{
    g_auto(GStrv) parts = g_strsplit(value, ";", -1);
    g_autofree char *prefix = cookie_prefix(page);
    g_autoptr(GString) cookie = g_string_new(prefix);
    g_string_append(cookie, parts[0] ? g_strstrip(parts[0]) : "");
    if (!strchr(cookie->str, '=') || cookie->str[strlen(prefix)] == '=' || is_own_cookie(cookie->str))
        return;
    for (char **part = parts + 1; *part; part++) {
        g_autofree char *name = g_strstrip(g_strndup(*part, strcspn(*part, "=")));
        if (is_among(name, NAMES("Expires", "HttpOnly", "Max-Age", "Path", "SameSite", "Secure")))
            g_string_append_printf(cookie, "; %s", g_strstrip(*part));
    }
    http_add_header(request, "Set-Cookie", cookie->str);
}

void headers_pass_response(const Page *page, const HttpHead *response, HttpRequest *request)
{
    g_auto(GStrv) headers = select_headers(response, not_for_browsers);
    for (char **header = headers; *header; header += 2) {
        if (is_among(header[0], NAMES("Set-Cookie")))
            pass_cookie(page, header[1], request);
        else
            http_add_header(request, header[0], header[1]);
    }
    http_add_header(request, "Content-Security-Policy", "frame-ancestors 'self'");
    http_add_header(request, "Cross-Origin-Resource-Policy", "same-origin");
    /* What a browser has cached must not be served as a part of the next page on this port. */
    if (page->own_port)
        http_add_header(request, "Vary", "Cookie");
    /* Keeps `document.domain` from joining two pages' origins. */
    http_add_header(request, "Origin-Agent-Cluster", "?1");
}
