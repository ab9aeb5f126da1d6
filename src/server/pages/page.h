/* What the files of this folder share. */
#pragma once

#include "base/hash.h"
#include "net/http_port.h"
#include "server/pages/pages.h"
#include "server/pages/tunnel.h"

/* How the names of Stoker's own cookies begin, after any "__Host-". */
#define OWN_COOKIE_PREFIX "stoker"

struct Pages {
    Server *server;
    GHashTable *open; /* of Page, by label */
    bool is_secure;   /* browsers come by https */

    HttpServer *domain_listener; /* NULL if each page has a port */
    char *domain;                /* with the port that browsers use, unless that is the usual one */

    char *address; /* numeric, for those ports */
    Certificate *certificate;
    int last_port;
};

struct Page {
    Pages *pages;
    Lifetime *lifetime;
    char *label; /* the job's id and a random part */
    Job *job;    /* as it was when the page was opened */
    int64_t rank;
    int port;     /* in the task */
    char *secret; /* signs its owner's cookies */
    GQueue tickets;
    GQueue spare_tunnels;

    char *host;           /* as a URL has it */
    int own_port;         /* 0 under a domain */
    HttpServer *listener; /* of that port */
};

bool origins_start(Pages *pages, GError **error);
void origins_clear(Pages *pages);
/* Gives a new page its host, and a port if it needs one; `asked_host` may be NULL. */
bool origins_assign(Page *page, const char *asked_host, GError **error);
/* Opens the port that a stored page had. False if it cannot have its origin again. */
bool origins_restore(Page *page);
char *page_origin(const Page *page);
/* Whether a request with this Host header is meant for the page. */
bool page_has_host(const Page *page, const char *header);

/* HttpHandlers, for a Page's own port and for the domain of all Pages. */
void gate_take_at_port(void *data, HttpRequest *request);
void gate_take_in_domain(void *data, HttpRequest *request);
/* Answers with a sentence for the person at the browser. */
void gate_refuse(HttpRequest *request, int status, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Whether the token with this hash is still good. An empty one stands for the unix socket. */
bool gate_still_admits(const Page *page, const Hash *token);

/* For a request that the gate has let in by that token. */
void page_exchange(Page *page, HttpRequest *request, const Hash *token);

bool request_is_chunked(const HttpHead *head);
bool request_wants_websocket(const HttpHead *head);
/* Every NAME=VALUE of a request's Cookie headers. */
char **request_cookies(const HttpHead *head);
/* The request's head as the task gets it. */
char *headers_write_request(const Page *page, const HttpRequest *request);
/* Adds to the answer those of the task's headers that the browser may have. */
void headers_pass_response(const Page *page, const HttpHead *response, HttpRequest *request);
