/* Lets in only the owner's browser, and only on behalf of the page itself. A link holds a ticket, which is
 * good once and for a short time, and for which the browser gets the page's cookie. That names the token for
 * which the link was given, and is signed. */
#include <inttypes.h>

#include "server/accounts/accounts.h"
#include "server/accounts/tokens.h"
#include "server/pages/page.h"
#include "server/view.h"

#define ENTRANCE ".stoker-link"

enum {
    TICKET_DIGITS = 40,
    TICKET_LIMIT = 32, /* of a page; a new one pushes out the oldest */
};

typedef struct Ticket {
    char text[TICKET_DIGITS + 1];
    char token_id[TOKEN_ID_DIGITS + 1];
    int64_t expires_at;
} Ticket;

static bool secret_equals(const char *given, const char *secret)
{
    return strlen(given) == strlen(secret) && sodium_memcmp(given, secret, strlen(secret)) == 0;
}

json_t *page_issue_link(Page *page, const char *token_id)
{
    Ticket *ticket = g_new(Ticket, 1);
    g_autofree char *text = random_token(TICKET_DIGITS);
    g_strlcpy(ticket->text, text, sizeof ticket->text);
    g_strlcpy(ticket->token_id, token_id, sizeof ticket->token_id);
    ticket->expires_at = g_get_real_time() + page->pages->server->config->pages.link_time * 1000;
    g_queue_push_tail(&page->tickets, ticket);
    if (page->tickets.length > TICKET_LIMIT)
        g_free(g_queue_pop_head(&page->tickets));
    g_autofree char *origin = page_origin(page);
    return json_pack("{sI so ss so}", "id", (json_int_t)page->job->id, "url",
                     json_sprintf("%s/" ENTRANCE "/%s", origin, text), "origin", origin, "expires_at",
                     view_time(ticket->expires_at));
}

/* Uses it up. The caller frees it; NULL if there is none, or it is too old. */
static Ticket *redeem(Page *page, const char *text)
{
    for (GList *item = page->tickets.head; item; item = item->next) {
        if (secret_equals(text, ((const Ticket *)item->data)->text)) {
            g_autofree Ticket *ticket = item->data;
            g_queue_delete_link(&page->tickets, item);
            return g_get_real_time() < ticket->expires_at ? g_steal_pointer(&ticket) : NULL;
        }
    }
    return NULL;
}

static char *cookie_value(const Page *page, const char *token_id)
{
    g_autofree char *signed_text = g_strconcat(page->secret, token_id, NULL);
    Hash signature = hash_of(bytes_of_text(signed_text));
    return g_strconcat(token_id, ".", signature.text, NULL);
}

bool gate_still_admits(const Page *page, const Hash *token)
{
    return !*token->text || tokens_find(page->pages->server->accounts->tokens, token);
}

static bool find_token(const Page *page, const char *id, Hash *ret_token)
{
    *ret_token = (Hash){0};
    g_autoptr(GPtrArray) tokens = tokens_list(page->pages->server->accounts->tokens, page->job->owner);
    for (guint index = 0; index < tokens->len; index++) {
        const Token *token = tokens->pdata[index];
        if (g_str_equal(token->id, id))
            *ret_token = token->hash;
    }
    return !*id || *ret_token->text;
}

/* With the equals sign. A browser takes a "__Host-" cookie from no other host. */
static char *cookie_start(const Page *page)
{
    return g_strconcat(page->pages->is_secure ? "__Host-" : "", OWN_COOKIE_PREFIX "-", page->label, "=",
                       NULL);
}

static bool has_cookie(const Page *page, const HttpRequest *request, Hash *ret_token)
{
    g_autofree char *start = cookie_start(page);
    g_auto(GStrv) cookies = request_cookies(http_request_head(request));
    for (char **cookie = cookies; *cookie; cookie++) {
        if (!g_str_has_prefix(*cookie, start))
            continue;
        const char *value = *cookie + strlen(start);
        g_autofree char *token_id = g_strndup(value, strcspn(value, "."));
        g_autofree char *genuine = cookie_value(page, token_id);
        if (secret_equals(value, genuine) && find_token(page, token_id, ret_token))
            return true;
    }
    return false;
}

void gate_refuse(HttpRequest *request, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_strdup_printf("Stoker: %s\n", reason);
    http_add_header(request, "Cache-Control", "no-store");
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    http_respond(request, status, "text/plain; charset=utf-8", bytes_of_text(text));
}

static void ask_for_link(const Page *page, HttpRequest *request, const char *reason)
{
    g_autofree char *port = page->port == TUNNEL_TO_PAGE ? g_strdup("") : g_strdup_printf(" %d", page->port);
    gate_refuse(request, 403, "%s; `stoker link %" PRId64 "%s` gives its owner a new link", reason,
                page->job->id, port);
}

static void give_cookie(const Page *page, const Ticket *ticket, HttpRequest *request)
{
    g_autofree char *start = cookie_start(page);
    g_autofree char *value = cookie_value(page, ticket->token_id);
    g_autofree char *cookie = g_strconcat(start, value, "; Path=/; HttpOnly; SameSite=Lax",
                                          page->pages->is_secure ? "; Secure" : "", NULL);
    http_add_header(request, "Set-Cookie", cookie);
}

/* A browser that has come in before may use an old link again. */
static void enter(Page *page, HttpRequest *request, const char *text)
{
    g_autofree Ticket *ticket = g_str_equal(http_request_method(request), "GET") ? redeem(page, text) : NULL;
    if (!ticket && !has_cookie(page, request, &(Hash){0})) {
        ask_for_link(page, request, "this link has been used, or is too old");
        return;
    }
    if (ticket)
        give_cookie(page, ticket, request);
    http_add_header(request, "Location", "/");
    http_add_header(request, "Cache-Control", "no-store");
    http_respond(request, 303, NULL, (Bytes){0});
}

/* A browser sends the cookie along with what any page on a neighbouring port or name asks for. Such a page
 * may lead a person here, and no more. */
static bool comes_from_page(const Page *page, const HttpRequest *request)
{
    g_autofree char *own = g_strconcat(page->pages->is_secure ? "https://" : "http://",
                                       http_request_header(request, "Host"), NULL);
    const char *origin = http_request_header(request, "Origin");
    const char *site = http_request_header(request, "Sec-Fetch-Site");
    if (origin)
        return g_ascii_strcasecmp(origin, own) == 0;
    return !site || g_str_equal(site, "same-origin") || g_str_equal(site, "none") ||
           (g_str_equal(http_request_method(request), "GET") &&
            g_strcmp0(http_request_header(request, "Sec-Fetch-Dest"), "document") == 0);
}

void gate_take_at_port(void *data, HttpRequest *request)
{
    Page *page = data;
    const HttpHead *head = http_request_head(request);
    const char *const *path = http_request_path(request);
    Hash token = {0};
    if (!page_has_host(page, http_head_header(head, "Host", 0)) || http_head_header(head, "Host", 1) ||
        head->target->str[0] != '/') {
        gate_refuse(request, 421, "this page has another address; use the one in its link");
    } else if (g_strcmp0(path[0], ENTRANCE) == 0) {
        enter(page, request, path[1] ? path[1] : "");
    } else if (!has_cookie(page, request, &token)) {
        ask_for_link(page, request, "this browser has not been let into this page");
    } else if (!comes_from_page(page, request)) {
        gate_refuse(request, 403, "a job's page takes no requests from other pages");
    } else if (page->own_port && http_request_header(request, "Service-Worker")) {
        gate_refuse(request, 403,
                    "a service worker would outlast this page, and see the next one on its port");
    } else {
        http_request_vouch(request);
        page_exchange(page, request, &token);
    }
}

void gate_take_in_domain(void *data, HttpRequest *request)
{
    const Pages *pages = data;
    const char *host = http_request_header(request, "Host");
    g_autofree char *label = host ? g_ascii_strdown(host, (gssize)strcspn(host, ".")) : NULL;
    Page *page = label ? g_hash_table_lookup(pages->open, label) : NULL;
    if (page)
        gate_take_at_port(page, request);
    else
        gate_refuse(request, 404, "there is no page here; its job may have ended");
}
