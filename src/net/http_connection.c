/* One client's requests, one at a time. Everything happens in advance(), which the loop calls whenever the
 * socket or a handler has changed something, and which does whatever has become possible. */
#include "net/http_connection.h"

enum {
    PIECE_LIMIT = 1024 * 1024,
    /* Many clients read no answer until they have sent everything, so an unwanted body is borne this far. */
    DISCARD_LIMIT = 64 * 1024 * 1024,
    /* What a body must bring to have its deadline begin anew. */
    LEAST_PROGRESS = 4096,
    /* Of the bodies that are kept whole, together. A small one is taken however much the others hold. */
    GATHERED_LIMIT = 512 * 1024 * 1024,
    SMALL_BODY_SIZE = 64 * 1024,
};

/* Reads the next token from at most `limit` bytes. */
static HttpToken next_token(HttpConnection *connection, size_t limit, Bytes *ret_body)
{
    Bytes input = channel_input(connection->channel);
    input.size = MIN(input.size, limit);
    size_t offered = input.size;
    HttpToken token = http_reader_next(connection->reader, &input, ret_body);
    channel_consume(connection->channel, offered - input.size);
    bool is_in_body = connection->wait == HTTP_WAIT_BODY;
    connection->progress += is_in_body ? offered - input.size : 0;
    if (token == HTTP_HEAD_READ || (is_in_body && connection->progress >= LEAST_PROGRESS)) {
        evtimer_del(connection->deadline);
        connection->wait = HTTP_WAIT_UNLIMITED;
    }
    if (token == HTTP_MALFORMED) {
        const GError *error = http_reader_error(connection->reader);
        http_connection_refuse(connection, error_is(error, ERROR_TOO_LARGE) ? 431 : 400, error->code,
                               error->message);
    }
    return token;
}

/* This and the next two return false if they have to wait for the client. */
static bool begin_request(HttpConnection *connection)
{
    Bytes none;
    if (channel_backlog(connection->channel) > 0 || next_token(connection, SIZE_MAX, &none) != HTTP_HEAD_READ)
        return false;
    HttpRequest *request = http_request_new(connection, http_reader_take_head(connection->reader));
    connection->discarded = 0;
    g_autoptr(GError) error = NULL;
    if (http_head_decode_target(request->head, &error))
        connection->server->handler(connection->server->data, request);
    else
        http_respond_refusal(request, 400, error->code, error->message);
    return true;
}

static bool discard_body(HttpConnection *connection)
{
    Bytes piece = {0};
    HttpToken token = next_token(connection, SIZE_MAX, &piece);
    connection->discarded += piece.size;
    connection->closing |= connection->discarded > DISCARD_LIMIT;
    return token != HTTP_NEED_MORE;
}

static void refuse_large_body(HttpRequest *request)
{
    g_autofree char *message =
        g_strdup_printf("the request's body is larger than the limit of %zu bytes", request->body_limit);
    http_respond_refusal(request, 413, ERROR_TOO_LARGE, message);
}

/* Counts what has come of a whole body. False if the server holds too much to wait for the rest. */
static bool count_gathered(HttpRequest *request)
{
    HttpServer *server = request->connection->server;
    server->gathered += request->body.size - request->gathered;
    request->gathered = request->body.size;
    return request->gathered <= SMALL_BODY_SIZE || server->gathered <= GATHERED_LIMIT;
}

static bool deliver_body(HttpConnection *connection)
{
    HttpRequest *request = connection->request;
    bool whole = request->wants_whole_body;
    if (whole && (uint64_t)MAX(request->head->body_size, (int64_t)request->body.size) > request->body_limit) {
        refuse_large_body(request);
        return true;
    }
    if (whole && !count_gathered(request)) {
        http_respond_refusal(request, 503, ERROR_BUSY, "too many large requests are under way; try again");
        return true;
    }
    if (request->awaits_continue && !request->responding)
        channel_send(connection->channel, (Bytes[]){bytes_of_text("HTTP/1.1 100 Continue\r\n\r\n")}, 1);
    request->awaits_continue = false;

    bool last = !http_reader_is_in_body(connection->reader);
    size_t room = whole ? SIZE_MAX : PIECE_LIMIT - request->body.size;
    if (!last && room > 0 && channel_input(connection->channel).size > 0) {
        Bytes piece = {0};
        if (next_token(connection, room, &piece) == HTTP_BODY_READ)
            buffer_append(&request->body, piece.data, piece.size);
        return true;
    }
    if (!last && (whole || request->body.size == 0))
        return false;
    /* The bytes must outlast the request, which the callback may finish. */
    AUTO_BUFFER body = request->body;
    request->body = (Buffer){0};
    HttpBodyCallback callback = request->on_body;
    request->on_body = NULL;
    callback(request->body_data, (Bytes){(const uint8_t *)buffer_text(&body), body.size}, last);
    return true;
}

static bool step(HttpConnection *connection)
{
    if (!connection->channel || connection->closing)
        return false;
    if (connection->request)
        return connection->request->on_body && deliver_body(connection);
    return http_reader_is_in_body(connection->reader) ? discard_body(connection) : begin_request(connection);
}

static HttpWait current_wait(const HttpConnection *connection)
{
    if (connection->peer && !connection->request && channel_backlog(connection->channel) > 0)
        return HTTP_WAIT_READER;
    if (connection->closing || (connection->request && !connection->request->on_body))
        return HTTP_WAIT_UNLIMITED;
    if (http_reader_is_in_body(connection->reader))
        return HTTP_WAIT_BODY;
    if (http_reader_is_in_head(connection->reader))
        return HTTP_WAIT_HEAD;
    return connection->peer ? HTTP_WAIT_IDLE : HTTP_WAIT_UNLIMITED;
}

static void set_timer(struct event *timer, int64_t milliseconds)
{
    evtimer_add(timer, (&(struct timeval){milliseconds / 1000, milliseconds % 1000 * 1000}));
}

static void update_deadline(HttpConnection *connection)
{
    HttpWait wait = current_wait(connection);
    if (wait == connection->wait)
        return;
    connection->wait = wait;
    connection->progress = wait == HTTP_WAIT_READER ? channel_backlog(connection->channel) : 0;
    const HttpServer *server = connection->server;
    int64_t limit = wait == HTTP_WAIT_HEAD ? server->head_milliseconds : server->body_milliseconds;
    if (wait == HTTP_WAIT_UNLIMITED)
        evtimer_del(connection->deadline);
    else
        set_timer(connection->deadline, limit);
}

/* Once in each turn of the loop, so that a fast reader of a long stream does not keep the loop to itself. */
static void report_drained(HttpConnection *connection)
{
    HttpRequest *request = connection->request;
    if (!request || !request->on_drained || channel_backlog(connection->channel) > 0)
        return;
    Callback callback = request->on_drained;
    request->on_drained = NULL;
    callback(request->drained_data);
}

static void report_traffic(HttpConnection *connection)
{
    const HttpRequest *request = connection->request;
    if (!request || !request->on_traffic)
        return;
    /* The end of the request itself may still be unread. */
    while (http_reader_is_in_body(connection->reader) && !connection->closing && discard_body(connection))
        continue;
    if (connection->request && !http_reader_is_in_body(connection->reader))
        request->on_traffic(request->traffic_data);
}

/* Decides what the connection waits for next. */
static void settle(HttpConnection *connection)
{
    bool drained = channel_backlog(connection->channel) == 0;
    if (channel_is_broken(connection->channel) || (connection->closing && drained)) {
        http_connection_close(connection);
        return;
    }
    update_deadline(connection);
    if (drained && connection->request && connection->request->on_drained)
        http_connection_wake(connection);
}

static void advance(void *data)
{
    /* The reference is for a callback that frees the server. */
    HttpConnection *connection = g_rc_box_acquire(data);
    connection->advancing = true;
    if (!channel_is_broken(connection->channel)) {
        report_drained(connection);
        while (step(connection))
            continue;
        report_traffic(connection);
    }
    connection->advancing = false;
    if (connection->channel)
        settle(connection);
    g_rc_box_release(connection);
}

static void on_woken(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *connection)
{
    advance(connection);
}

static void on_deadline(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *data)
{
    HttpConnection *connection = data;
    bool awaits_reader = connection->wait == HTTP_WAIT_READER;
    if (awaits_reader && channel_backlog(connection->channel) < connection->progress) {
        connection->wait = HTTP_WAIT_UNLIMITED;
        update_deadline(connection);
    } else if (awaits_reader || connection->wait == HTTP_WAIT_IDLE) {
        http_connection_close(connection);
    } else {
        http_connection_refuse(connection, 408, ERROR_FAILED,
                               "the rest of the request did not arrive in time");
    }
}

static void on_eviction(evutil_socket_t none G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *connection)
{
    http_connection_close(connection);
}

void http_connection_suspect(HttpConnection *connection, char *peer)
{
    connection->peer = peer;
    connection->stranger_link.data = connection;
    g_queue_push_tail_link(&connection->server->strangers, &connection->stranger_link);
    connection->eviction = evtimer_new(loop_base(), on_eviction, connection);
    set_timer(connection->eviction, connection->server->head_milliseconds);
}

void http_connection_trust(HttpConnection *connection)
{
    if (connection->eviction)
        g_queue_unlink(&connection->server->strangers, &connection->stranger_link);
    g_clear_pointer(&connection->eviction, event_free);
}

HttpConnection *http_connection_new(HttpServer *server, int socket)
{
    HttpConnection *connection = g_rc_box_new(HttpConnection);
    *connection = (HttpConnection){
        .server = server,
        .link.data = connection,
        .channel = channel_new(socket, advance, connection),
        .reader = http_reader_new(HTTP_READ_REQUESTS),
        .waker = evtimer_new(loop_base(), on_woken, connection),
        .deadline = evtimer_new(loop_base(), on_deadline, connection),
    };
    g_queue_push_tail_link(&server->connections, &connection->link);
    return connection;
}

void http_connection_close(HttpConnection *connection)
{
    g_queue_unlink(&connection->server->connections, &connection->link);
    if (connection->request)
        http_request_finish(connection->request);
    http_connection_trust(connection);
    g_free(connection->peer);
    g_clear_pointer(&connection->channel, channel_free);
    http_reader_free(connection->reader);
    event_free(connection->waker);
    event_free(connection->deadline);
    g_rc_box_release(connection);
}

void http_connection_wake(HttpConnection *connection)
{
    if (!connection->advancing)
        evtimer_add(connection->waker, &(struct timeval){0});
}

void http_connection_refuse(HttpConnection *connection, int status, ErrorCode code, const char *message)
{
    HttpRequest *request = connection->request;
    bool answered = request ? request->responding : http_reader_is_in_body(connection->reader);
    connection->closing = true;
    http_connection_wake(connection);
    if (!answered)
        http_respond_refusal(request ? request : http_request_new(connection, http_head_new()), status, code,
                             message);
    else if (request)
        http_abort(request);
}
