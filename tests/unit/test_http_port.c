/* The limits of time on TCP, which are too long to wait for through the binary. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "net/http_connection.h"
#include "net/tcp.h"
#include "wire/descriptor.h"

enum {
    SHORT = 50, /* milliseconds */
    LONG = 3600 * 1000,
    LARGE_SIZE = 32 * 1024 * 1024, /* more than the kernel holds for a connection */
    TEST_SECONDS_LIMIT = 120,
};

static HttpServer *server;
static unsigned requests;

/* The path says whether to vouch for the request, and what to answer. */
static void handle(void *unused G_GNUC_UNUSED, HttpRequest *request)
{
    const char *const *path = http_request_path(request);
    requests++;
    if (g_str_equal(path[0], "known"))
        http_request_vouch(request);
    if (g_str_equal(path[1], "hold"))
        return;
    if (g_str_equal(path[1], "large")) {
        g_autofree uint8_t *body = g_malloc0(LARGE_SIZE);
        http_respond(request, 200, NULL, (Bytes){body, LARGE_SIZE});
        return;
    }
    http_add_header(request, "Good", "1");
    http_add_header(request, "Bad", "1\r\nForged: 1");
    http_respond_begin_sized(request, 200, NULL, 4);
    (void)http_respond_write(request, bytes_of_text(path[1]));
    http_respond_end(request);
}

static int start_server(void **state G_GNUC_UNUSED)
{
    server = http_server_listen(&(HttpListening){.address = "127.0.0.1:0"}, handle, NULL, NULL);
    return server ? 0 : -1;
}

static int stop_server(void **state G_GNUC_UNUSED)
{
    http_server_free(server);
    return 0;
}

static int ask(const char *path)
{
    int client = tcp_connect("127.0.0.1", http_server_port(server), NULL);
    g_autofree char *request = g_strdup_printf("GET %s HTTP/1.1\r\n\r\n", path);
    assert_true(write_all(client, bytes_of_text(request)));
    return client;
}

static bool is_closed(int client, GString *received)
{
    char block[256];
    ssize_t count = 0;
    while ((count = recv(client, block, sizeof block, MSG_DONTWAIT)) > 0)
        g_string_append_len(received, block, count);
    return count == 0;
}

static void turn_briefly(void)
{
    event_base_loopexit(loop_base(), &(struct timeval){.tv_usec = 5000});
    event_base_dispatch(loop_base());
}

static GString *await_close(int client)
{
    GString *received = g_string_new(NULL);
    while (!is_closed(client, received))
        turn_briefly();
    return received;
}

static void a_stranger_is_closed_even_in_the_middle_of_a_request(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(server, LONG, LONG);
    AUTO_CLOSE known = ask("/known/hold");
    for (requests = 0; requests == 0;)
        turn_briefly();
    http_server_set_time_limits(server, SHORT, SHORT);
    AUTO_CLOSE stranger = ask("/unknown/hold");
    g_autoptr(GString) received = await_close(stranger);
    assert_false(is_closed(known, received));
    assert_int_equal(received->len, 0);
}

static void an_idle_connection_is_closed_without_a_word(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(server, LONG, SHORT);
    AUTO_CLOSE client = ask("/known/too-long");
    g_autoptr(GString) received = await_close(client);
    assert_string_equal(received->str, "HTTP/1.1 200 OK\r\nGood: 1\r\nContent-Length: 4\r\n\r\ntoo-");
}

static void a_body_that_falls_short_ends_the_connection(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(server, LONG, LONG);
    AUTO_CLOSE client = ask("/known/ab");
    g_autoptr(GString) received = await_close(client);
    assert_true(g_str_has_suffix(received->str, "\r\n\r\nab"));
}

static void a_response_that_is_not_read_is_dropped(void **state G_GNUC_UNUSED)
{
    http_server_set_time_limits(server, LONG, SHORT);
    AUTO_CLOSE client = ask("/known/large");
    for (requests = 0; requests == 0;)
        turn_briefly();
    while (server->connections.length > 0)
        turn_briefly();
    g_autoptr(GString) received = await_close(client);
    assert_in_range(received->len, 1, LARGE_SIZE - 1);
}

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)alarm(TEST_SECONDS_LIMIT);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_stranger_is_closed_even_in_the_middle_of_a_request, start_server,
                                        stop_server),
        cmocka_unit_test_setup_teardown(an_idle_connection_is_closed_without_a_word, start_server,
                                        stop_server),
        cmocka_unit_test_setup_teardown(a_body_that_falls_short_ends_the_connection, start_server,
                                        stop_server),
        cmocka_unit_test_setup_teardown(a_response_that_is_not_read_is_dropped, start_server, stop_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
