/* The HTTP server and client on a real socket. The test turns the server's loop while it waits. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"
#include "net/http_client.h"
#include "net/http_server.h"
#include "wire/descriptor.h"

#define TURN_UNTIL(condition) \
    while (!(condition))      \
    event_base_loop(loop_base(), EVLOOP_ONCE)

enum {
    BODY_LIMIT = 10,
    STREAM_SIZE = 20 * 1000 * 1000,
    TEST_SECONDS_LIMIT = 120,
};

static struct {
    HttpServer *server;
    struct sockaddr_un address;
    socklen_t address_size;
    HttpRequest *held; /* the request for /hold, while it lives */
    Buffer upload;
    size_t streamed;
} fixture;

static void echo_body(void *request, Bytes body, bool last G_GNUC_UNUSED)
{
    http_respond(request, 200, "text/plain", body);
}

static void stream_upload_back(void *request)
{
    while (fixture.streamed < fixture.upload.size) {
        Bytes piece = bytes_after(buffer_bytes(&fixture.upload), fixture.streamed);
        piece.size = MIN(piece.size, 70001);
        fixture.streamed += piece.size;
        if (!http_respond_write(request, piece)) {
            http_respond_when_drained(request, stream_upload_back, request);
            return;
        }
    }
    http_respond_end(request);
}

static void take_piece(void *request, Bytes piece, bool last);

static void ask_for_piece(void *request)
{
    http_request_read_piece(request, take_piece, request);
}

/* Dawdles, so that the server has to stop reading and start again. */
static void take_piece(void *request, Bytes piece, bool last)
{
    assert_in_range(piece.size, !last, 1024 * 1024);
    buffer_append(&fixture.upload, piece.data, piece.size);
    if (!last) {
        lifetime_after(http_request_lifetime(request), 5, ask_for_piece, request);
        return;
    }
    http_respond_begin(request, 200, "application/octet-stream");
    stream_upload_back(request);
}

static void forget_held(void *unused G_GNUC_UNUSED)
{
    fixture.held = NULL;
}

static void handle(void *unused G_GNUC_UNUSED, HttpRequest *request)
{
    const char *route = http_request_path(request)[0];
    if (g_str_equal(route, "echo")) {
        http_request_read_body(request, BODY_LIMIT, echo_body, request);
    } else if (g_str_equal(route, "mirror")) {
        ask_for_piece(request);
    } else if (g_str_equal(route, "hold")) {
        fixture.held = request;
        lifetime_on_end(http_request_lifetime(request), forget_held, NULL);
    } else {
        bool stops = g_str_equal(route, "stop");
        http_respond(request, 200, "text/plain", bytes_of_text(route));
        if (stops)
            g_clear_pointer(&fixture.server, http_server_free);
    }
}

/* The kernel picks an abstract address. */
static int start_server(void **state G_GNUC_UNUSED)
{
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    fixture.address.sun_family = AF_UNIX;
    fixture.address_size = sizeof fixture.address;
    assert_return_code(bind(listener, (struct sockaddr *)&fixture.address, sizeof(sa_family_t)), errno);
    assert_return_code(getsockname(listener, (struct sockaddr *)&fixture.address, &fixture.address_size),
                       errno);
    assert_return_code(listen(listener, 16), errno);
    fixture.server = http_server_new(listener, handle, NULL);
    return 0;
}

static int stop_server(void **state G_GNUC_UNUSED)
{
    http_server_free(fixture.server);
    buffer_clear(&fixture.upload);
    fixture.streamed = 0;
    return 0;
}

static void say(int client, const char *text)
{
    assert_true(write_all(client, bytes_of_text(text)));
}

static int connect_saying(const char *text)
{
    int client = socket(AF_UNIX, SOCK_STREAM, 0);
    assert_return_code(connect(client, (struct sockaddr *)&fixture.address, fixture.address_size), errno);
    say(client, text);
    return client;
}

/* What arrives up to `ending`; if that is NULL, until the server closes. */
static char *hear(int client, const char *ending)
{
    GString *heard = g_string_new(NULL);
    while (!ending || !g_str_has_suffix(heard->str, ending)) {
        char byte;
        ssize_t count = recv(client, &byte, 1, MSG_DONTWAIT);
        if (count > 0)
            g_string_append_c(heard, byte);
        else if (count < 0 && errno == EAGAIN)
            event_base_loop(loop_base(), EVLOOP_ONCE);
        else
            break;
    }
    return g_string_free(heard, FALSE);
}

/* `pattern` may hold stars. */
static void expect(int client, const char *pattern, const char *ending)
{
    g_autofree char *heard = hear(client, ending);
    if (!g_pattern_match_simple(pattern, heard))
        fail_msg("expected %s, but heard %s", pattern, heard);
}

static void test_pipelined_requests_and_unwanted_bodies(void **state G_GNUC_UNUSED)
{
    AUTO_CLOSE client = connect_saying(
        "POST /one HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc"
        "POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n"
        "HEAD /three HTTP/1.1\r\n\r\n"
        "GET /%00 HTTP/1.1\r\n\r\n"
        "GET /four HTTP/1.1\r\nConnection: close\r\n\r\n");
    expect(client,
           "HTTP/1.1 200 OK*\r\n\r\noneHTTP*\r\n\r\ntwoHTTP*Length: 5*\r\n\r\nHTTP/1.1 400*}}HTTP*four",
           NULL);
}

static void test_refusals_are_api_errors(void **state G_GNUC_UNUSED)
{
    AUTO_CLOSE declared = connect_saying("POST /echo HTTP/1.1\r\nContent-Length: 11\r\n\r\n");
    expect(declared, "HTTP/1.1 413*{\"error\":{\"code\":\"too-large\",\"message\":*}}", "}}");
    say(declared, "01234567890POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nB\r\n01234567890\r\n");
    expect(declared, "HTTP/1.1 413*", "}}");
    AUTO_CLOSE garbage = connect_saying("hello there\r\n\r\n");
    expect(garbage, "HTTP/1.1 400*Connection: close*\"code\":\"invalid\"*}}", NULL);
    AUTO_CLOSE broken = connect_saying("POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n");
    expect(broken, "HTTP/1.1 400*}}", NULL);
}

static void test_continue_is_sent_only_for_a_wanted_body(void **state G_GNUC_UNUSED)
{
    AUTO_CLOSE client =
        connect_saying("POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
    expect(client, "HTTP/1.1 100 Continue\r\n\r\n", "\r\n\r\n");
    say(client, "hi");
    expect(client, "HTTP/1.1 200*", "\r\n\r\nhi");
    say(client, "POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n");
    expect(client, "HTTP/1.1 413*Connection: close*", NULL);
}

static void test_only_slow_heads_and_bodies_time_out(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(fixture.server, 20, 20);
    AUTO_CLOSE idle = connect_saying("GET /first HTTP/1.1\r\n\r\n");
    expect(idle, "*", "first");
    AUTO_CLOSE waiting = connect_saying("GET /hold HTTP/1.1\r\n\r\n");
    TURN_UNTIL(fixture.held);
    AUTO_CLOSE slow_head = connect_saying("GET /never HTTP/1.1\r\nHost");
    AUTO_CLOSE slow_body = connect_saying("POST /echo HTTP/1.1\r\nContent-Length: 2\r\n\r\nh");
    expect(slow_head, "HTTP/1.1 408*}}", NULL);
    expect(slow_body, "HTTP/1.1 408*}}", NULL);
    http_respond(fixture.held, 200, "text/plain", bytes_of_text("late"));
    expect(waiting, "HTTP/1.1 200*late", "late");
    say(idle, "GET /second HTTP/1.1\r\n\r\n");
    expect(idle, "HTTP/1.1 200*second", "second");
}

static void test_a_body_that_trickles_times_out(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(fixture.server, 3600 * 1000, 100);
    AUTO_CLOSE client = connect_saying("POST /ignored HTTP/1.1\r\nContent-Length: 1000\r\n\r\n");
    expect(client, "HTTP/1.1 200*", "ignored");
    int sent = 0;
    for (; sent < 999 && send(client, "x", 1, MSG_NOSIGNAL) == 1; sent++) {
        event_base_loopexit(loop_base(), &(struct timeval){.tv_usec = 5000});
        event_base_dispatch(loop_base());
    }
    assert_in_range(sent, 0, 998);
}

static void test_a_hang_up_ends_the_lifetime(void **state G_GNUC_UNUSED)
{
    int client = connect_saying("GET /hold HTTP/1.1\r\n\r\n");
    TURN_UNTIL(fixture.held);
    g_autoptr(Lifetime) lifetime = lifetime_ref(http_request_lifetime(fixture.held));
    assert_false(lifetime_is_over(lifetime));
    descriptor_close(&client);
    TURN_UNTIL(lifetime_is_over(lifetime));
}

static void test_a_handler_may_free_the_server(void **state G_GNUC_UNUSED)
{
    AUTO_CLOSE waiting = connect_saying("GET /hold HTTP/1.1\r\n\r\n");
    TURN_UNTIL(fixture.held);
    AUTO_CLOSE client = connect_saying("POST /stop HTTP/1.1\r\n\r\n");
    expect(client, "HTTP/1.1 200*stop", NULL);
    expect(waiting, "", NULL);
    assert_null(fixture.held);
}

static void test_accepting_pauses_without_descriptors(void **state G_GNUC_UNUSED)
{
    AUTO_CLOSE client = connect_saying("GET /served HTTP/1.1\r\n\r\n");
    struct rlimit usual;
    assert_return_code(getrlimit(RLIMIT_NOFILE, &usual), errno);
    assert_return_code(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), errno);
    /* With a listener that spins, the loop would always have something to do, and this would not return. */
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    assert_return_code(setrlimit(RLIMIT_NOFILE, &usual), errno);
    expect(client, "HTTP/1.1 200*served", "served");
}

static void test_an_aborted_response_is_not_taken_for_whole(void **state G_GNUC_UNUSED)
{
    g_autoptr(HttpClient) client = http_client_new(connect_saying(""));
    assert_true(http_client_send(client, "GET", "/hold", NULL, (Bytes){0}, NULL));
    TURN_UNTIL(fixture.held);
    http_respond_begin(fixture.held, 200, "text/plain");
    assert_true(http_respond_write(fixture.held, bytes_of_text("part")));
    http_abort(fixture.held);
    event_base_loop(loop_base(), EVLOOP_NONBLOCK);
    int status = 0;
    Bytes piece;
    g_autoptr(GError) error = NULL;
    assert_true(http_client_receive_head(client, &status, NULL));
    assert_true(http_client_receive_piece(client, &piece, NULL));
    assert_memory_equal(piece.data, "part", 4);
    assert_false(http_client_receive_piece(client, &piece, &error));
    assert_true(error_is(error, ERROR_UNREACHABLE));
}

typedef struct Mirroring {
    HttpClient *client;
    Bytes sent;
    Buffer received;
    bool done;
} Mirroring;

static void mark_done(void *mirroring)
{
    ((Mirroring *)mirroring)->done = true;
}

/* Runs on a thread of its own. It leaves a first answer unread, which the client must pass over. */
static void *mirror(void *data)
{
    Mirroring *mirroring = data;
    HttpClient *client = mirroring->client;
    int status = 0;
    bool working = http_client_send(client, "POST", "/unwanted", "text/plain", mirroring->sent, NULL) &&
                   http_client_receive_head(client, &status, NULL) &&
                   http_client_send_begin(client, "POST", "/mirror", "text/plain", NULL) &&
                   http_client_send_piece(client, mirroring->sent, NULL) &&
                   http_client_send_piece(client, (Bytes){0}, NULL) &&
                   http_client_receive_head(client, &status, NULL);
    for (Bytes piece; working && http_client_receive_piece(client, &piece, NULL) && piece.size > 0;)
        buffer_append(&mirroring->received, piece.data, piece.size);
    loop_post(mark_done, mirroring);
    return NULL;
}

static void test_large_bodies_stream_both_ways(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    AUTO_BUFFER sent = {0};
    while (sent.size < STREAM_SIZE)
        buffer_append_number(&sent, 4, g_rand_int(random));
    g_autoptr(HttpClient) client = http_client_new(connect_saying(""));
    Mirroring mirroring = {.client = client, .sent = buffer_bytes(&sent)};
    GThread *thread = g_thread_new("client", mirror, &mirroring);
    TURN_UNTIL(mirroring.done);
    g_thread_join(thread);
    AUTO_BUFFER received = mirroring.received;
    assert_int_equal(received.size, sent.size);
    assert_int_equal(memcmp(received.data, sent.data, sent.size), 0);
}

#define WITH_SERVER(test) cmocka_unit_test_setup_teardown(test, start_server, stop_server)

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    alarm(TEST_SECONDS_LIMIT);
    const struct CMUnitTest tests[] = {
        WITH_SERVER(test_pipelined_requests_and_unwanted_bodies),
        WITH_SERVER(test_refusals_are_api_errors),
        WITH_SERVER(test_continue_is_sent_only_for_a_wanted_body),
        WITH_SERVER(test_only_slow_heads_and_bodies_time_out),
        WITH_SERVER(test_a_body_that_trickles_times_out),
        WITH_SERVER(test_a_hang_up_ends_the_lifetime),
        WITH_SERVER(test_a_handler_may_free_the_server),
        WITH_SERVER(test_accepting_pauses_without_descriptors),
        WITH_SERVER(test_an_aborted_response_is_not_taken_for_whole),
        WITH_SERVER(test_large_bodies_stream_both_ways),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
