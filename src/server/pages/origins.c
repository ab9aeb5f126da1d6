/* Where pages listen, and the addresses by which browsers know them. */
#include <netdb.h>

#include "base/home.h"
#include "server/pages/page.h"

#define LOOPBACK "127.0.0.1"

enum {
    HTTP_PORT = 80,
    HTTPS_PORT = 443,
};

/* The host of HOST or HOST:PORT, without brackets; NULL if it is neither. The port is -1 if there is none. */
static char *split_authority(const char *authority, int *ret_port)
{
    g_autofree char *url = g_strconcat("http://", authority, NULL);
    char *host = NULL;
    bool is_plain =
        authority && !authority[strspn(authority, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[]")];
    return is_plain && g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, ret_port, NULL) ? host : NULL;
}

/* A port of 0 or less is left out, and so is the usual one. */
static char *join_authority(const Pages *pages, const char *host, int port)
{
    GString *authority = g_string_new(NULL);
    g_string_printf(authority, strchr(host, ':') ? "[%s]" : "%s", host);
    if (port > 0 && port != (pages->is_secure ? HTTPS_PORT : HTTP_PORT))
        g_string_append_printf(authority, ":%d", port);
    return g_string_free(g_string_ascii_down(authority), FALSE);
}

static bool start_domain(Pages *pages, const TlsFiles *tls, GError **error)
{
    const Config *config = pages->server->config;
    HttpListening listening = {
        .address = config->pages.listen,
        .certificate = tls->certificate,
        .key = tls->key,
        .is_behind_proxy = config->team.behind_proxy == 1,
    };
    pages->domain_listener = http_server_listen(&listening, gate_take_in_domain, pages, error);
    if (!pages->domain_listener)
        return false;
    int port = -1;
    g_autofree char *name = split_authority(config->pages.domain, &port);
    if (!name)
        return error_set(error, ERROR_INVALID, "domain: its port must be from 1 to %d", G_MAXUINT16);
    if (port < 0 && !listening.is_behind_proxy)
        port = http_server_port(pages->domain_listener);
    pages->domain = join_authority(pages, name, port);
    return true;
}

/* So that opening a port later needs no look-up. */
static char *find_address(const char *listen, GError **error)
{
    g_autofree char *host = split_authority(listen, NULL);
    struct addrinfo *found = NULL;
    char address[NI_MAXHOST];
    int code = getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code == 0) {
        code =
            getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
        freeaddrinfo(found);
    }
    if (code != 0)
        error_set(error, ERROR_FAILED, "cannot find the address of %s: %s", listen, gai_strerror(code));
    return code == 0 ? g_strdup(address) : NULL;
}

bool origins_start(Pages *pages, GError **error)
{
    const Config *config = pages->server->config;
    const TeamConfig *team = &config->team;
    const TlsFiles *tls = config->pages.tls.certificate ? &config->pages.tls : &team->tls;
    bool proxy_is_secure = team->behind_proxy == 1 && (!team->url || g_str_has_prefix(team->url, "https:"));
    pages->is_secure = tls->certificate || proxy_is_secure;
    if (config->pages.domain)
        return start_domain(pages, tls, error);
    pages->address = team->listen ? find_address(team->listen, error) : g_strdup(LOOPBACK);
    if (pages->address && tls->certificate)
        pages->certificate = certificate_load(tls->certificate, tls->key, error);
    return pages->address && (!tls->certificate || pages->certificate);
}

void origins_clear(Pages *pages)
{
    http_server_free(pages->domain_listener);
    certificate_free(pages->certificate);
    g_free(pages->domain);
    g_free(pages->address);
}

static bool listen_on(Page *page, int port, GError **error)
{
    const Pages *pages = page->pages;
    g_autofree char *host = join_authority(pages, pages->address, 0);
    g_autofree char *address = g_strdup_printf("%s:%d", host, port);
    bool is_behind_proxy = pages->server->config->team.behind_proxy == 1;
    page->listener =
        http_port_open(address, pages->certificate, is_behind_proxy, gate_take_at_port, page, error);
    if (page->listener)
        page->own_port = http_server_port(page->listener);
    return page->listener != NULL;
}

/* The ports take turns, so that a browser is done with one page long before another has its origin. */
static bool listen_in_range(Page *page, PortRange range, GError **error)
{
    Pages *pages = page->pages;
    if (pages->last_port == 0)
        pages->last_port = g_random_int_range(range.first, range.last + 1);
    for (int tried = range.first; tried <= range.last; tried++) {
        pages->last_port = pages->last_port < range.last ? pages->last_port + 1 : range.first;
        if (listen_on(page, pages->last_port, NULL))
            return true;
    }
    return error_set(
        error, ERROR_FAILED,
        "none of the ports for pages, %d to %d, is free; try later, or have `pages.ports` widened",
        range.first, range.last);
}

static char *choose_host(const Pages *pages, const char *asked_host)
{
    const TeamConfig *team = &pages->server->config->team;
    char *host = NULL;
    if (!team->listen)
        return g_strdup(LOOPBACK);
    if (team->url && g_uri_split_network(team->url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL))
        return host;
    if ((host = split_authority(asked_host, NULL)))
        return host;
    bool is_everywhere = g_str_equal(pages->address, "0.0.0.0") || g_str_equal(pages->address, "::");
    return is_everywhere ? g_strdup(host_name()) : split_authority(team->listen, NULL);
}

bool origins_assign(Page *page, const char *asked_host, GError **error)
{
    const Pages *pages = page->pages;
    const Config *config = pages->server->config;
    page->host = pages->domain ? g_strdup(page->label) : choose_host(pages, asked_host);
    if (pages->domain)
        return true;
    if (config->pages.ports.first)
        return listen_in_range(page, config->pages.ports, error);
    if (config->team.behind_proxy == 1)
        return error_set(
            error, ERROR_FAILED,
            "this server is behind a proxy, which must know where pages are; an administrator has "
            "to set `pages.domain` or `pages.ports`");
    return listen_on(page, 0, error);
}

bool origins_restore(Page *page)
{
    if (page->pages->domain)
        return page->own_port == 0;
    return page->own_port != 0 && listen_on(page, page->own_port, NULL);
}

static char *page_authority(const Page *page)
{
    const Pages *pages = page->pages;
    return pages->domain ? g_strconcat(page->host, ".", pages->domain, NULL)
                         : join_authority(pages, page->host, page->own_port);
}

char *page_origin(const Page *page)
{
    g_autofree char *authority = page_authority(page);
    return g_strconcat(page->pages->is_secure ? "https://" : "http://", authority, NULL);
}

/* A page on loopback may come through a forwarded port of any number. No other site can have these names. */
bool page_has_host(const Page *page, const char *header)
{
    int port = -1;
    g_autofree char *host = split_authority(header, &port);
    if (!host)
        return false;
    if (g_str_equal(page->host, LOOPBACK))
        return g_str_equal(host, LOOPBACK) || g_ascii_strcasecmp(host, "localhost") == 0;
    g_autofree char *asked = join_authority(page->pages, host, port);
    g_autofree char *own = page_authority(page);
    return g_str_equal(asked, own);
}
