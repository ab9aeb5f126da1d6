#include "cloud/container/docker_api.h"

#include "net/http_reader.h"

enum {
    ANSWER_SECONDS = 120,
    BODY_LIMIT = 4 * 1024 * 1024, /* what is beyond it is dropped */
    FIRST_REFUSAL = 400,
};

typedef struct Exchange {
    Lifetime *lifetime;
    LifetimeHook *hook; /* on the caller's */
    LinkCall *tunnel;
    char *socket;
    GString *request;
    size_t sent;

    HttpReader *reader;
    HttpToken last_token;
    int status;
    bool from_podman;
    Buffer body;

    void (*take_line)(void *data, const json_t *line);
    DockerCallback done;
    void *data;
} Exchange;

static void exchange_free(void *data)
{
    Exchange *exchange = data;
    lifetime_end(exchange->lifetime);
    g_free(exchange->socket);
    g_string_free(exchange->request, TRUE);
    http_reader_free(exchange->reader);
    buffer_clear(&exchange->body);
    g_free(exchange);
}

static void finish(Exchange *exchange, const DockerReply *reply, const GError *error)
{
    lifetime_forget(exchange->hook);
    exchange->done(exchange->data, reply, error);
    exchange_free(exchange);
}

static void fail_with(Exchange *exchange, const char *what)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, ERROR_FAILED, "the container engine at %s %s", exchange->socket, what);
    finish(exchange, NULL, error);
}

static void give_up(void *exchange)
{
    fail_with(exchange, "does not answer");
}

static void send_more(void *data)
{
    Exchange *exchange = data;
    while (exchange->sent < exchange->request->len && link_call_has_credit(exchange->tunnel)) {
        size_t size = MIN(exchange->request->len - exchange->sent, (size_t)LINK_CHUNK);
        link_call_send(exchange->tunnel,
                       (Bytes){(const uint8_t *)exchange->request->str + exchange->sent, size});
        exchange->sent += size;
    }
}

static void pass_on_lines(Exchange *exchange)
{
    Buffer *body = &exchange->body;
    for (const uint8_t *end; body->size > 0 && (end = memchr(body->data, '\n', body->size));) {
        size_t size = (size_t)(end - body->data) + 1;
        g_autoptr(json_t) line = json_loadb((const char *)body->data, size, 0, NULL);
        if (line)
            exchange->take_line(exchange->data, line);
        buffer_discard(body, size);
    }
}

static void take_answer(void *data, Bytes input)
{
    Exchange *exchange = data;
    while (exchange->last_token != HTTP_END_READ && exchange->last_token != HTTP_MALFORMED) {
        Bytes piece = {0};
        exchange->last_token = http_reader_next(exchange->reader, &input, &piece);
        if (exchange->last_token == HTTP_NEED_MORE)
            return;
        if (exchange->last_token == HTTP_HEAD_READ) {
            g_autoptr(HttpHead) head = http_reader_take_head(exchange->reader);
            exchange->status = head->status;
            exchange->from_podman = http_head_header(head, "Libpod-Api-Version", 0) != NULL;
        } else if (exchange->last_token == HTTP_BODY_READ && exchange->body.size < BODY_LIMIT) {
            buffer_append(&exchange->body, piece.data, piece.size);
        }
        if (exchange->take_line && exchange->status < FIRST_REFUSAL)
            pass_on_lines(exchange);
    }
}

/* The request asks the engine to close after its answer, so every exchange ends here. */
static void take_end(void *data, Bytes link_reply G_GNUC_UNUSED, const GError *error)
{
    Exchange *exchange = data;
    if (error) {
        finish(exchange, NULL, error);
        return;
    }
    if (exchange->last_token != HTTP_END_READ) {
        fail_with(exchange, exchange->last_token == HTTP_MALFORMED ? "does not speak the Docker API"
                                                                   : "broke off its answer");
        return;
    }
    const char *text = buffer_text(&exchange->body);
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    DockerReply reply = {exchange->status, exchange->from_podman, buffer_bytes(&exchange->body), json, NULL};
    if (reply.status >= FIRST_REFUSAL)
        reply.refusal = json_get_text(json, "message") ? json_get_text(json, "message") : text;
    finish(exchange, &reply, NULL);
}

static GString *format_request(const DockerRequest *request)
{
    g_autofree char *body = request->body ? json_to_text(request->body) : g_strdup("");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s HTTP/1.1\r\nHost: engine\r\nConnection: close\r\n", request->method,
                    request->target);
    if (request->registry_login)
        g_string_append_printf(text, "X-Registry-Auth: %s\r\n", request->registry_login);
    g_string_append_printf(text, "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                           strlen(body), body);
    return text;
}

void docker_call(Link *link, const char *socket, Lifetime *lifetime, const DockerRequest *request,
                 DockerCallback done, void *data)
{
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .lifetime = lifetime_new(),
        .hook = lifetime_on_end(lifetime, exchange_free, exchange),
        .socket = g_strdup(socket),
        .request = format_request(request),
        .reader = http_reader_new(HTTP_READ_RESPONSES),
        .take_line = request->take_line,
        .done = done,
        .data = data,
    };
    if (!request->may_take_long)
        lifetime_after(exchange->lifetime, ANSWER_SECONDS * INT64_C(1000), give_up, exchange);
    Buffer opening = link_request(LINK_TUNNEL, socket);
    exchange->tunnel = link_call(link, exchange->lifetime, &opening,
                                 &(LinkHandlers){take_answer, send_more, take_end}, exchange);
    send_more(exchange);
}
