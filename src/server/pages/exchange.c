/* One request on its way to a task, and the answer on its way back. Each side is read only as fast as the
 * other takes it. After an upgrade, the bytes of the WebSocket pass as they are. */
#include <inttypes.h>

#include "net/http_reader.h"
#include "server/pages/page.h"

enum {
    SWITCHING_PROTOCOLS = 101,
    BACKLOG_LIMIT = 256 * 1024,
    SPARE_TUNNEL_LIMIT = 8,
};

typedef struct Exchange {
    Page *page;
    HttpRequest *request;
    Hash token;
    LifetimeHook *page_hook;
    Tunnel *tunnel;
    bool may_be_stale; /* the tunnel was a spare one, and has given nothing yet */

    bool awaits_piece; /* of the request's body */
    bool is_sent;

    HttpReader *reader;
    HttpHead *response;
    bool is_answering;
    bool client_is_behind;
    Channel *client;     /* after an upgrade */
    bool client_is_free; /* of the request, so that its input is the WebSocket's */
} Exchange;

static void advance(void *data);

/* Spare tunnels */

static bool is_clean(const Tunnel *tunnel)
{
    return !tunnel_has_ended(tunnel) && tunnel_input(tunnel).size == 0;
}

static void drop_spoilt_tunnels(void *data)
{
    Page *page = data;
    for (guint count = page->spare_tunnels.length; count > 0; count--) {
        Tunnel *tunnel = g_queue_pop_head(&page->spare_tunnels);
        if (is_clean(tunnel))
            g_queue_push_tail(&page->spare_tunnels, tunnel);
        else
            tunnel_free(tunnel);
    }
}

static void spare_tunnel(Exchange *exchange)
{
    Page *page = exchange->page;
    if (!exchange->is_sent || !exchange->response->keep_alive || !is_clean(exchange->tunnel) ||
        !tunnel_has_room(exchange->tunnel) || page->spare_tunnels.length >= SPARE_TUNNEL_LIMIT)
        return;
    tunnel_set_listener(exchange->tunnel, drop_spoilt_tunnels, page);
    g_queue_push_tail(&page->spare_tunnels, g_steal_pointer(&exchange->tunnel));
}

/* The request */

/* The task may be closing a spare tunnel just now, so only a request that can be repeated takes one. */
static void send_head(Exchange *exchange, bool may_use_spare)
{
    Page *page = exchange->page;
    tunnel_free(exchange->tunnel);
    exchange->tunnel = may_use_spare ? g_queue_pop_tail(&page->spare_tunnels) : NULL;
    exchange->may_be_stale = exchange->tunnel != NULL;
    if (exchange->tunnel)
        tunnel_set_listener(exchange->tunnel, advance, exchange);
    else
        exchange->tunnel =
            tunnel_open(page->pages->server, page->job, page->rank, page->port, advance, exchange);
    g_autofree char *head = headers_write_request(page, exchange->request);
    tunnel_send(exchange->tunnel, bytes_of_text(head));
}

static void send_chunk(Tunnel *tunnel, Bytes piece)
{
    AUTO_BUFFER chunk = {0};
    buffer_print(&chunk, "%zx\r\n", piece.size);
    buffer_append(&chunk, piece.data, piece.size);
    buffer_print(&chunk, "\r\n");
    tunnel_send(tunnel, buffer_bytes(&chunk));
}

static void take_piece(void *data, Bytes piece, bool last)
{
    Exchange *exchange = data;
    bool is_chunked = request_is_chunked(http_request_head(exchange->request));
    if (piece.size > 0)
        (is_chunked ? send_chunk : tunnel_send)(exchange->tunnel, piece);
    if (last && is_chunked)
        send_chunk(exchange->tunnel, (Bytes){0});
    exchange->awaits_piece = false;
    exchange->is_sent = last;
    advance(exchange);
}

static void ask_for_piece(Exchange *exchange)
{
    if (exchange->is_sent || exchange->awaits_piece || !tunnel_has_room(exchange->tunnel))
        return;
    exchange->awaits_piece = true;
    http_request_read_piece(exchange->request, take_piece, exchange);
}

/* The WebSocket */

static void pump(Exchange *exchange)
{
    Tunnel *tunnel = exchange->tunnel;
    Bytes outward = tunnel_input(tunnel);
    if (outward.size > 0 && channel_backlog(exchange->client) < BACKLOG_LIMIT) {
        channel_send(exchange->client, &outward, 1);
        tunnel_consume(tunnel, outward.size);
    }
    if (exchange->client_is_free && tunnel_has_room(tunnel)) {
        Bytes inward = channel_input(exchange->client);
        tunnel_send(tunnel, inward);
        channel_consume(exchange->client, inward.size);
    }
    if (tunnel_has_ended(tunnel) && tunnel_input(tunnel).size == 0)
        http_abort(exchange->request);
}

static void take_traffic(void *data)
{
    Exchange *exchange = data;
    exchange->client_is_free = true;
    advance(exchange);
}

/* The response. Each function that returns false has ended the exchange, or handed it on. */

static bool fail(Exchange *exchange, const char *reason)
{
    if (exchange->is_answering)
        http_abort(exchange->request);
    else
        gate_refuse(exchange->request, 502, "job %" PRId64 ": %s", exchange->page->job->id, reason);
    return false;
}

static bool has_body(const HttpHead *response)
{
    return response->status >= 200 && response->status != 204 && response->status != 304;
}

static bool declares_length(const HttpHead *response)
{
    return response->body_size >= 0 || http_head_header(response, "Transfer-Encoding", 0);
}

/* The reader would wait for the body that such a response describes. An answer to HEAD is given its size. */
static bool answer_with_head(Exchange *exchange)
{
    const HttpHead *response = exchange->response;
    size_t size = has_body(response) ? (size_t)MAX(response->body_size, 0) : 0;
    headers_pass_response(exchange->page, response, exchange->request);
    http_respond(exchange->request, response->status, NULL, (Bytes){NULL, size});
    return false;
}

static bool take_head(Exchange *exchange)
{
    http_head_free(exchange->response);
    const HttpHead *response = exchange->response = http_reader_take_head(exchange->reader);
    if (response->status < 200)
        return true;
    if (g_str_equal(http_request_method(exchange->request), "HEAD") ||
        (!has_body(response) && response->body_size != 0 && declares_length(response)))
        return answer_with_head(exchange);
    if (!has_body(response))
        return true;
    headers_pass_response(exchange->page, response, exchange->request);
    if (response->body_size >= 0)
        http_respond_begin_sized(exchange->request, response->status, NULL, (uint64_t)response->body_size);
    else
        http_respond_begin(exchange->request, response->status, NULL);
    exchange->is_answering = true;
    return true;
}

static void resume(void *data)
{
    Exchange *exchange = data;
    exchange->client_is_behind = false;
    advance(exchange);
}

static bool take_body(Exchange *exchange, Bytes piece)
{
    if (!exchange->is_answering)
        return fail(exchange, "its answer is not HTTP");
    exchange->client_is_behind = !http_respond_write(exchange->request, piece);
    if (exchange->client_is_behind)
        http_respond_when_drained(exchange->request, resume, exchange);
    return true;
}

static bool upgrade(Exchange *exchange)
{
    if (!request_wants_websocket(http_request_head(exchange->request)))
        return fail(exchange, "it switched protocols unasked");
    headers_pass_response(exchange->page, exchange->response, exchange->request);
    exchange->client =
        http_respond_upgrade(exchange->request, "Upgrade: websocket\r\n", take_traffic, exchange);
    return false;
}

static bool take_end(Exchange *exchange)
{
    if (exchange->response->status == SWITCHING_PROTOCOLS)
        return upgrade(exchange);
    if (exchange->response->status < 200)
        return true;
    spare_tunnel(exchange);
    if (!exchange->is_answering)
        return answer_with_head(exchange);
    http_respond_end(exchange->request);
    return false;
}

static bool take_close(Exchange *exchange)
{
    const char *failure = tunnel_failure(exchange->tunnel);
    if (exchange->may_be_stale) {
        send_head(exchange, false);
        return false;
    }
    if (!failure && exchange->is_answering && !declares_length(exchange->response))
        return take_end(exchange);
    return fail(exchange, failure ? failure : "it closed the connection without an answer");
}

static bool take_token(Exchange *exchange)
{
    Bytes input = tunnel_input(exchange->tunnel);
    size_t offered = input.size;
    Bytes piece = {0};
    HttpToken token = http_reader_next(exchange->reader, &input, &piece);
    tunnel_consume(exchange->tunnel, offered - input.size);
    exchange->may_be_stale = false;
    if (token == HTTP_MALFORMED)
        return fail(exchange, http_reader_error(exchange->reader)->message);
    if (token == HTTP_HEAD_READ)
        return take_head(exchange);
    if (token == HTTP_BODY_READ)
        return take_body(exchange, piece);
    return token != HTTP_END_READ || take_end(exchange);
}

static void advance(void *data)
{
    Exchange *exchange = data;
    if (!gate_still_admits(exchange->page, &exchange->token)) {
        http_abort(exchange->request);
        return;
    }
    if (exchange->client) {
        pump(exchange);
        return;
    }
    while (!exchange->client_is_behind && tunnel_input(exchange->tunnel).size > 0) {
        if (!take_token(exchange))
            return;
    }
    if (!tunnel_has_ended(exchange->tunnel))
        ask_for_piece(exchange);
    else if (tunnel_input(exchange->tunnel).size == 0)
        (void)take_close(exchange);
}

static void cut_off(void *data)
{
    Exchange *exchange = data;
    exchange->page_hook = NULL;
    http_abort(exchange->request);
}

static void exchange_clear(void *data)
{
    Exchange *exchange = data;
    if (exchange->page_hook)
        lifetime_forget(exchange->page_hook);
    tunnel_free(exchange->tunnel);
    http_reader_free(exchange->reader);
    http_head_free(exchange->response);
}

void page_exchange(Page *page, HttpRequest *request, const Hash *token)
{
    const HttpHead *head = http_request_head(request);
    Lifetime *lifetime = http_request_lifetime(request);
    Exchange *exchange = lifetime_alloc(lifetime, sizeof(Exchange));
    *exchange = (Exchange){
        .page = page,
        .request = request,
        .token = *token,
        .page_hook = lifetime_on_end(page->lifetime, cut_off, exchange),
        .is_sent = head->body_size <= 0 && !request_is_chunked(head),
        .reader = http_reader_new(HTTP_READ_RESPONSES),
    };
    lifetime_on_end(lifetime, exchange_clear, exchange);
    send_head(exchange, exchange->is_sent && g_str_equal(head->method, "GET"));
    ask_for_piece(exchange);
}
