#include "cloud/kubernetes/exchange.h"

#include "base/text.h"
#include "cloud/kubernetes/access.h"
#include "net/http_reader.h"

enum {
    ANSWER_SECONDS = 40,
    BODY_LIMIT = 64 * 1024 * 1024,
    MESSAGE_LIMIT = 1000,
    THROTTLED_TRY_LIMIT = 6,
    FIRST_PAUSE = 250,
    LONGEST_PAUSE = 10 * 1000,

    STATUS_SWITCHING = 101,
    STATUS_FIRST_REFUSAL = 300,
    STATUS_UNAUTHORIZED = 401,
    STATUS_THROTTLED = 429,
};

typedef struct Exchange {
    KubeApi *api;
    LifetimeHook *hook;
    ExchangeRequest request; /* but for its texts, which are in the next three */
    char *method;
    char *path;
    GString *rest; /* what follows the headers that every request has */
    void *data;
    bool has_fresh_access;
    int throttled_count;

    /* Of the present try. */
    Lifetime *try;
    Stream *stream;
    HttpReader *reader;
    HttpHead *head;
    Buffer body;
} Exchange;

static void begin_try(void *data);

static void end_try(Exchange *exchange)
{
    g_clear_pointer(&exchange->try, lifetime_end);
    g_clear_pointer(&exchange->reader, http_reader_free);
    g_clear_pointer(&exchange->head, http_head_free);
    buffer_clear(&exchange->body);
}

static void exchange_free(void *data)
{
    Exchange *exchange = data;
    end_try(exchange);
    g_free(exchange->method);
    g_free(exchange->path);
    g_string_free(exchange->rest, TRUE);
    g_free(exchange);
}

static void finish(Exchange *exchange, json_t *reply, const GError *error)
{
    lifetime_forget(exchange->hook);
    exchange->request.done(exchange->data, exchange->head ? exchange->head->status : 0, reply, error);
    exchange_free(exchange);
}

static void fail(Exchange *exchange, ErrorCode code, const char *reason)
{
    g_autoptr(GError) error = NULL;
    error_set(&error, code, "the API server at %s: %s", access_latest(exchange->api)->server, reason);
    finish(exchange, NULL, error);
}

static void give_up(void *data)
{
    Exchange *exchange = data;
    if (exchange->stream)
        fail(exchange, ERROR_UNREACHABLE, "it does not answer");
}

static ErrorCode code_of_status(int status)
{
    switch (status) {
    case 400:
    case 422:
        return ERROR_INVALID;
    case 404:
        return ERROR_NOT_FOUND;
    case 409:
        return ERROR_CONFLICT;
    case 413:
        return ERROR_TOO_LARGE;
    default:
        return status == STATUS_THROTTLED || status >= 500 ? ERROR_UNREACHABLE : ERROR_FAILED;
    }
}

static void report_refusal(Exchange *exchange, const json_t *reply)
{
    int status = exchange->head->status;
    const Access *access = access_latest(exchange->api);
    const char *words = json_get_text(reply, "message");
    g_autofree char *message = text_shorten(words ? words : buffer_text(&exchange->body), MESSAGE_LIMIT);
    g_autoptr(GError) error = NULL;
    if (status == STATUS_UNAUTHORIZED)
        error_set(
            &error, ERROR_FAILED,
            "the API server at %s refuses the credentials in %s (Unauthorized): they have expired or are "
            "wrong; renew them",
            access->server, access->source);
    else if (words)
        error_set(&error, code_of_status(status), "%s", message);
    else
        error_set(&error, code_of_status(status), "the API server at %s answered %d %s: %s", access->server,
                  status, http_status_phrase(status), message);
    finish(exchange, NULL, error);
}

/* The random part keeps the calls of one burst from coming back together. */
static void repeat_later(Exchange *exchange)
{
    const char *asked = http_head_header(exchange->head, "Retry-After", 0);
    int64_t seconds = asked ? CLAMP(g_ascii_strtoll(asked, NULL, 10), 0, LONGEST_PAUSE / 1000) : 0;
    int64_t pause = MAX(seconds * 1000, (int64_t)FIRST_PAUSE << (exchange->throttled_count - 1));
    end_try(exchange);
    exchange->try = lifetime_new();
    lifetime_after(exchange->try, pause + g_random_int_range(0, FIRST_PAUSE), begin_try, exchange);
}

static void take_end(Exchange *exchange)
{
    int status = exchange->head->status;
    g_autoptr(json_t) reply = json_loads(buffer_text(&exchange->body), 0, NULL);
    if (status == STATUS_UNAUTHORIZED)
        access_expire(exchange->api);
    if (status == STATUS_UNAUTHORIZED && !exchange->has_fresh_access)
        begin_try(exchange);
    else if (status == STATUS_THROTTLED && ++exchange->throttled_count < THROTTLED_TRY_LIMIT)
        repeat_later(exchange);
    else if (status >= STATUS_FIRST_REFUSAL)
        report_refusal(exchange, reply);
    else if (!reply && !exchange->request.line)
        fail(exchange, ERROR_FAILED, "its answer is not JSON; check `server` in the kubeconfig");
    else
        finish(exchange, reply, NULL);
}

/* The body's first `searched` bytes hold no newline. */
static void pass_on_lines(Exchange *exchange, size_t searched)
{
    g_autoptr(Lifetime) try = lifetime_ref(exchange->try);
    Buffer *body = &exchange->body;
    for (const uint8_t *end; (end = memchr(body->data + searched, '\n', body->size - searched));
         searched = 0) {
        size_t size = (size_t)(end - body->data) + 1;
        g_autoptr(json_t) line = json_loadb((const char *)body->data, size, 0, NULL);
        buffer_discard(body, size);
        if (line)
            exchange->request.line(exchange->data, line);
        if (lifetime_is_over(try) || body->size == 0)
            return;
    }
}

static void take_body(Exchange *exchange, Bytes piece)
{
    size_t before = exchange->body.size;
    buffer_append(&exchange->body, piece.data, piece.size);
    if (exchange->body.size > BODY_LIMIT)
        fail(exchange, ERROR_TOO_LARGE, "its answer is over the limit of 64 MiB");
    else if (exchange->request.line && exchange->head->status < STATUS_FIRST_REFUSAL)
        pass_on_lines(exchange, before);
}

static void take_token(Exchange *exchange, HttpToken token, Bytes piece)
{
    const ExchangeRequest *request = &exchange->request;
    if (token == HTTP_HEAD_READ) {
        exchange->head = http_reader_take_head(exchange->reader);
        if (request->accepted && exchange->head->status < STATUS_FIRST_REFUSAL)
            request->accepted(exchange->data);
    } else if (token == HTTP_BODY_READ) {
        take_body(exchange, piece);
    } else if (token == HTTP_END_READ && exchange->head->status == STATUS_SWITCHING && request->upgraded) {
        request->upgraded(exchange->data, g_steal_pointer(&exchange->stream));
    } else if (token == HTTP_END_READ) {
        take_end(exchange);
    } else if (token == HTTP_MALFORMED) {
        fail(exchange, ERROR_FAILED, http_reader_error(exchange->reader)->message);
    }
}

static void read_answer(void *data)
{
    Exchange *exchange = data;
    g_autoptr(Lifetime) try = lifetime_ref(exchange->try);
    for (Bytes input; (input = stream_input(exchange->stream)).size > 0;) {
        Bytes rest = input;
        Bytes piece = {0};
        HttpToken token = http_reader_next(exchange->reader, &rest, &piece);
        stream_consume(exchange->stream, input.size - rest.size);
        take_token(exchange, token, piece);
        if (lifetime_is_over(try) || !exchange->stream)
            return;
    }
    const GError *failure = stream_failure(exchange->stream);
    if (!failure)
        return;
    /* The kubeconfig may have been mended since, or lead to another server. */
    if (!exchange->head)
        access_expire(exchange->api);
    fail(exchange, (ErrorCode)failure->code, failure->message);
}

static void send_request(Exchange *exchange, const Access *access)
{
    exchange->reader = http_reader_new(HTTP_READ_RESPONSES);
    exchange->stream = stream_open(&access->endpoint, exchange->try, read_answer, exchange);
    g_autofree char *text = g_strconcat(exchange->method, " ", access->prefix, exchange->path,
                                        " HTTP/1.1\r\n", access->headers, exchange->rest->str, NULL);
    stream_send(exchange->stream, (Bytes){(const uint8_t *)text, strlen(text)});
    lifetime_after(exchange->try, (ANSWER_SECONDS + exchange->request.seconds) * 1000, give_up, exchange);
}

static void use_fresh_access(void *data, const GError *error)
{
    Exchange *exchange = data;
    exchange->has_fresh_access = true;
    if (error)
        finish(exchange, NULL, error);
    else
        send_request(exchange, access_latest(exchange->api));
}

static void begin_try(void *data)
{
    Exchange *exchange = data;
    end_try(exchange);
    exchange->try = lifetime_new();
    const Access *access = access_find(exchange->api);
    if (access)
        send_request(exchange, access);
    else
        access_load(exchange->api, exchange->try, use_fresh_access, exchange);
}

static GString *format_rest(const ExchangeRequest *request)
{
    GString *rest = g_string_new(request->headers ? request->headers : "Accept: application/json\r\n");
    g_autofree char *body = request->body ? json_to_text(request->body) : NULL;
    if (body)
        g_string_append_printf(rest, "Content-Type: application/%s\r\nContent-Length: %zu\r\n",
                               g_str_equal(request->method, "PATCH") ? "merge-patch+json" : "json",
                               strlen(body));
    g_string_append(rest, "\r\n");
    return body ? g_string_append(rest, body) : rest;
}

void exchange_begin(KubeApi *api, Lifetime *lifetime, const ExchangeRequest *request, void *data)
{
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){
        .api = api,
        .hook = lifetime_on_end(lifetime, exchange_free, exchange),
        .request = *request,
        .method = g_strdup(request->method),
        .path = g_strdup(request->path),
        .rest = format_rest(request),
        .data = data,
    };
    begin_try(exchange);
}
