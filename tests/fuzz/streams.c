/* What arrives on the server's sockets. */
#include <sys/socket.h>

#include "base/files.h"
#include "net/http_connection.h"
#include "net/websocket.h"
#include "server/console/guard.h"
#include "server/pages/page.h"
#include "stand_ins.h"
#include "wire/descriptor.h"
#include "wire/orders.h"
#include "wire/record.h"

/* For its parsers, which otherwise only a UDP port leads to. */
#include "server/files/radius.c" // NOLINT(bugprone-suspicious-include)

enum {
    BODY_LIMIT = 256,
    CALL_COUNT = 3,
};

static void describe_head(const HttpHead *head, GString *text)
{
    g_string_append_printf(text, "<%s %s %d>", head->method ? head->method : "", head->target->str,
                           head->status);
    for (guint index = 0; index < head->headers->len; index++) {
        const GString *item = head->headers->pdata[index];
        ENSURE(strlen(item->str) == item->len);
        g_string_append_printf(text, "<%s>", item->str);
    }
}

/* Returns the whole messages, as one text. */
static GString *read_messages(HttpDirection direction, Bytes rest, Bytes (*take)(Bytes *rest))
{
    g_autoptr(HttpReader) reader = http_reader_new(direction);
    GString *text = g_string_new(NULL);
    size_t whole = 0;
    for (Bytes piece = {0}, body = {0};;) {
        HttpToken token = http_reader_next(reader, &piece, &body);
        g_autoptr(HttpHead) head = token == HTTP_HEAD_READ ? http_reader_take_head(reader) : NULL;
        if (token == HTTP_MALFORMED || (token == HTTP_NEED_MORE && rest.size == 0))
            return g_string_truncate(text, whole);
        if (token == HTTP_NEED_MORE)
            piece = take(&rest);
        else if (head)
            describe_head(head, text);
        else if (token == HTTP_BODY_READ)
            g_string_append_len(text, (const char *)body.data, (gssize)body.size);
        else
            whole = text->len;
    }
}

static bool has_messages(HttpDirection direction, Bytes input)
{
    g_autoptr(GString) at_once = read_messages(direction, input, take_all);
    g_autoptr(GString) in_pieces = read_messages(direction, input, take_piece);
    ENSURE(g_string_equal(at_once, in_pieces));
    return at_once->len > 0;
}

bool fuzz_http_messages(Bytes input)
{
    return has_messages(HTTP_READ_REQUESTS, input) + has_messages(HTTP_READ_RESPONSES, input);
}

/* A task must take the head that it is sent for one request, with the same body. */
static void pass_to_page(HttpRequest *request)
{
    Page page = {
        .pages = &(Pages){0}, .label = "7-label", .job = &(Job){.secret = "secret"}, .own_port = 8500};
    const HttpHead *head = http_request_head(request);
    g_autofree char *text = headers_write_request(&page, request);
    g_autoptr(HttpReader) reader = http_reader_new(HTTP_READ_REQUESTS);
    Bytes rest = bytes_of_text(text);
    if (http_reader_next(reader, &rest, &(Bytes){0}) == HTTP_HEAD_READ) {
        g_autoptr(HttpHead) passed = http_reader_take_head(reader);
        ENSURE(rest.size <= 1 && request_is_chunked(passed) == request_is_chunked(head));
        ENSURE(MAX(passed->body_size, 0) == MAX(head->body_size, 0));
    }
    headers_pass_response(&page, head, request);
}

static void echo_body(void *request, Bytes body, bool is_last G_GNUC_UNUSED)
{
    ENSURE(body.size <= BODY_LIMIT);
    http_respond(request, 200, "text/plain", body);
}

static void take_request(void *was_served, HttpRequest *request)
{
    *(bool *)was_served = true;
    const TeamConfig team = {.listen = "0.0.0.0:8443", .url = "https://stoker.example.org"};
    ENSURE(http_request_path(request));
    if (guard_check_host(&team, request, NULL) && guard_check_origin(&team, request, NULL))
        pass_to_page(request);
    if (http_request_query(request, "echo", 0))
        http_request_read_body(request, BODY_LIMIT, echo_body, request);
    else
        http_respond(request, 404, "text/plain", (Bytes){0});
}

/* One connection, as far as the guards and the heads that jobs' pages get. */
bool fuzz_http_server(Bytes input)
{
    int ends[2];
    ENSURE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    AUTO_CLOSE silence G_GNUC_UNUSED = ends[1];
    bool was_served = false;
    HttpServer *server = http_server_new(ends[0], take_request, &was_served);
    ENSURE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    AUTO_CLOSE client = ends[1];
    http_connection_suspect(http_connection_new(server, ends[0]), g_strdup("192.0.2.1"));
    while (input.size > 0) {
        Bytes part = take_part(&input);
        (void)write_all(client, part);
        event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    }
    http_server_free(server);
    return was_served;
}

static GString *receive_messages(bool is_client, Bytes rest, Bytes (*take)(Bytes *rest))
{
    g_autoptr(WebSocket) socket = websocket_new(is_client, BODY_LIMIT, NULL);
    while (rest.size > 0 && websocket_receive(socket, take(&rest)))
        continue;
    GString *text = g_string_new(NULL);
    for (GBytes *message; (message = websocket_next_message(socket)); g_bytes_unref(message)) {
        ENSURE(g_bytes_get_size(message) <= BODY_LIMIT);
        g_string_append_c(text, '|');
        g_string_append_len(text, g_bytes_get_data(message, NULL), (gssize)g_bytes_get_size(message));
    }
    return text;
}

bool fuzz_websocket(Bytes input)
{
    bool has_any = false;
    for (int is_client = 0; is_client < 2; is_client++) {
        g_autoptr(GString) at_once = receive_messages(is_client, input, take_all);
        g_autoptr(GString) in_pieces = receive_messages(is_client, input, take_piece);
        ENSURE(g_string_equal(at_once, in_pieces));
        has_any |= at_once->len > 0;
    }
    return has_any;
}

typedef struct Tally {
    int ended;
    int answered;
} Tally;

static void leave_to_caller(void *data G_GNUC_UNUSED)
{
}

static void ignore_loss(void *data G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
}

static void take_data(void *tally, Bytes bytes)
{
    ENSURE(((Tally *)tally)->ended < CALL_COUNT && bytes.size <= FRAME_PAYLOAD_LIMIT);
}

static void take_end(void *data, Bytes reply, const GError *error)
{
    Tally *tally = data;
    tally->ended++;
    tally->answered += !error || reply.size > 0;
}

/* The node's side of a link, on which channels 1 to 3 are open. Whatever it says, each call ends once. */
bool fuzz_link_frames(Bytes input)
{
    Tally tally = {0};
    Lifetime *lifetime = lifetime_new();
    Link *link = link_new(leave_to_caller, ignore_loss, NULL);
    for (int index = 0; index < CALL_COUNT; index++) {
        Buffer request = link_request(LINK_READ, "/task");
        link_call(link, lifetime, &request, &(LinkHandlers){.data = take_data, .end = take_end}, &tally);
    }
    AUTO_CLOSE peer = -1;
    link_attach(link, fuzz_socket(input, &peer));
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    ENSURE(tally.ended == CALL_COUNT);
    lifetime_end(lifetime);
    link_free(link);
    return tally.answered > 0;
}

static void rewrite_fields(Bytes *rest, Buffer *again)
{
    unsigned tag = 0;
    for (Bytes value; message_next(rest, &tag, &value);) {
        ENSURE(!field_text(value) || strlen(field_text(value)) < value.size);
        (void)number_of_field(value);
        message_add_bytes(again, tag, value);
    }
}

static void rewrite_records(Bytes *rest, Buffer *again)
{
    for (Bytes record; record_take(rest, &record);)
        record_append(again, record);
}

static void rewrite_packets(Bytes *rest, Buffer *again)
{
    for (Packet packet; packet_may_follow(*rest) && packet_take(rest, &packet);)
        packet_append(again, packet.type, packet.content);
}

/* As a message, a task's records, a session's packets and orders: what is read is written back the same. */
bool fuzz_framings(Bytes input)
{
    void (*const rewriters[])(Bytes *, Buffer *) = {rewrite_fields, rewrite_records, rewrite_packets};
    bool has_any = false;
    for (size_t index = 0; index < G_N_ELEMENTS(rewriters); index++) {
        AUTO_BUFFER again = {0};
        Bytes rest = input;
        rewriters[index](&rest, &again);
        ENSURE(again.size <= input.size &&
               bytes_equal(buffer_bytes(&again), (Bytes){input.data, again.size}));
        has_any |= again.size > 0;
    }
    Orders orders = orders_parse((const char *)input.data);
    char text[ORDERS_TEXT_SIZE];
    orders_format(orders, text);
    ENSURE(orders_equal(orders_parse(text), orders));
    return has_any || !orders_equal(orders, NO_ORDERS);
}

/* It goes on as if the signature were right. */
bool fuzz_radius(Bytes input)
{
    if (input.size < HEAD_SIZE)
        return false;
    Radius radius = {.address.secret = "0123456789abcdef0123456789abcdef"};
    ENSURE(!is_signed(&radius, input));
    char password[VALUE_LIMIT + 1] = "";
    reveal_password(&radius, find_attribute(input, USER_PASSWORD), password);
    ENSURE(password[VALUE_LIMIT] == '\0');
    return find_attribute(input, USER_NAME).size > 0;
}
