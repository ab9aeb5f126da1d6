/* The HTTP reader: a stream reads the same however it is cut, and no damage makes the reader misbehave. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "net/http_reader.h"

#define POST "POST / HTTP/1.1\r\n"

enum {
    ROUNDS = 5000,
};

static const char requests[] =
    "GET /a%2Fb/%E4%B8%AD?x=1&y&x=a+b%26 HTTP/1.1\r\nHost: stoker\r\nEmpty:\r\nPadded:  p  \r\n\r\n"
    "POST /sized HTTP/1.1\r\ncontent-length: 5\r\n\r\nhello"
    "PUT http://stoker/chunked HTTP/1.1\r\nTransfer-Encoding: Chunked\r\n\r\n"
    "3;note=1\r\nabc\r\nA\r\n0123456789\r\n0\r\nTrailer: dropped\r\n\r\n"
    "GET / HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n\r\n"
    "DELETE /last HTTP/1.0\r\n\r\n";

static const char requests_read[] = "GET [a/b][中] x 1 y  x a b& {Host}{stoker}{Empty}{}{Padded}{p};"
                                    "POST [sized] {content-length}{5}hello;"
                                    "PUT [chunked] {Transfer-Encoding}{Chunked}abc0123456789;"
                                    "GET  {Connection}{Upgrade}{Upgrade}{h2c};"
                                    "DELETE [last] ;";

static void transcribe_head(GString *transcript, HttpHead *head)
{
    if (!http_head_decode_target(head, NULL)) {
        g_string_append(transcript, "bad target");
        return;
    }
    g_string_append_printf(transcript, "%s ", head->method);
    for (char **segment = head->path; *segment; segment++)
        g_string_append_printf(transcript, "[%s]", *segment);
    g_string_append_c(transcript, ' ');
    for (size_t index = 0; index < head->query->len; index++)
        g_string_append_printf(transcript, "%s ", (char *)head->query->pdata[index]);
    for (size_t index = 0; index < head->headers->len; index++)
        g_string_append_printf(transcript, "{%s}", ((GString *)head->headers->pdata[index])->str);
}

/* False once the stream is refused. */
static bool transcribe_piece(GString *transcript, HttpReader *reader, Bytes input)
{
    for (;;) {
        bool was_in_body = http_reader_is_in_body(reader);
        Bytes body = {0};
        HttpToken token = http_reader_next(reader, &input, &body);
        if (token == HTTP_NEED_MORE) {
            assert_int_equal(input.size, 0);
            return true;
        }
        if (token == HTTP_MALFORMED) {
            g_string_append(transcript, error_code_name(http_reader_error(reader)->code));
            return false;
        }
        assert_int_equal(was_in_body, token != HTTP_HEAD_READ);
        g_autoptr(HttpHead) head = token == HTTP_HEAD_READ ? http_reader_take_head(reader) : NULL;
        if (head)
            transcribe_head(transcript, head);
        g_string_append_len(transcript, token == HTTP_END_READ ? ";" : (const char *)body.data,
                            token == HTTP_END_READ ? 1 : (gssize)body.size);
    }
}

/* Offers the stream in random pieces, each in memory of its own so that a sanitizer sees a read past it. */
static char *transcribe(Bytes stream, GRand *random, int largest_piece)
{
    g_autoptr(HttpReader) reader = http_reader_new(HTTP_READ_REQUESTS);
    GString *transcript = g_string_new(NULL);
    while (stream.size > 0) {
        size_t size = (size_t)g_rand_int_range(random, 1, largest_piece + 1);
        size = MIN(size, stream.size);
        g_autofree uint8_t *piece = g_memdup2(stream.data, size);
        if (!transcribe_piece(transcript, reader, (Bytes){piece, size}))
            break;
        stream = bytes_after(stream, size);
    }
    return g_string_free(transcript, FALSE);
}

static void assert_reads_as(const char *stream, const char *expected, int rounds)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < rounds; round++) {
        g_autofree char *transcript = transcribe(bytes_of_text(stream), random, 1 << round % 20);
        assert_string_equal(transcript, expected);
    }
}

static void test_any_split_reads_the_same(void **state G_GNUC_UNUSED)
{
    assert_reads_as(requests, requests_read, ROUNDS);
}

static void test_ambiguous_lengths_are_refused_before_the_head_is_given(void **state G_GNUC_UNUSED)
{
    static const char *const heads[] = {
        POST "Content-Length: 1\r\nContent-Length: 1\r\n\r\n",
        POST "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n",
        POST "Transfer-Encoding: identity\r\n\r\n",
        POST "Transfer-Encoding:\r\n\r\n",
        POST "Transfer-Encoding : chunked\r\n\r\n",
        POST "Content-Length : 1\r\n\r\n",
        POST "Content-Length:\r\n\r\n",
        POST "Content-Length: -1\r\n\r\n",
        POST "Content-Length: 1 2\r\n\r\n",
        POST "Content-Length: 99999999999999999999\r\n\r\n",
        "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
        "GET / HTTP/2.0\r\n\r\n",
    };
    for (size_t index = 0; index < G_N_ELEMENTS(heads); index++)
        assert_reads_as(heads[index], "invalid", 40);
}

static void test_bad_targets_are_refused(void **state G_GNUC_UNUSED)
{
    static const char *const targets[] = {"/a%00b", "/?a=%00", "/?%00", "/%", "/%4", "/%zz", "/?a%=1", "*"};
    for (size_t index = 0; index < G_N_ELEMENTS(targets); index++) {
        g_autofree char *stream = g_strdup_printf("GET %s HTTP/1.1\r\n\r\n", targets[index]);
        assert_reads_as(stream, "bad target;", 10);
    }
}

static void test_oversized_heads_are_refused(void **state G_GNUC_UNUSED)
{
    g_autofree char *filler = g_strnfill(HTTP_HEAD_SIZE_LIMIT, 'x');
    g_autofree char *long_target = g_strconcat("GET /", filler, NULL);
    g_autofree char *long_header = g_strconcat(POST "Name: ", filler, "\r\n\r\n", NULL);
    g_autoptr(GString) many_headers = g_string_new(POST);
    for (int count = 0; count <= HTTP_HEADER_COUNT_LIMIT; count++)
        g_string_append(many_headers, "a: b\r\n");
    assert_reads_as(long_target, "too-large", 20);
    assert_reads_as(long_header, "too-large", 20);
    assert_reads_as(many_headers->str, "too-large", 20);
}

static void mutate(GString *stream, GRand *random)
{
    static const char telling[] = "\r\n\t :;%0F";
    gssize position = g_rand_int_range(random, 0, (int)stream->len);
    char byte = g_rand_boolean(random) ? telling[g_rand_int_range(random, 0, sizeof telling)]
                                       : (char)g_rand_int(random);
    int kind = g_rand_int_range(random, 0, 3);
    if (kind != 0)
        g_string_erase(stream, position, 1);
    if (kind != 1)
        g_string_insert_c(stream, position, byte);
}

/* transcribe() checks the order of the tokens, and that the reader never stalls. */
static void test_damaged_streams_are_read_or_refused(void **state G_GNUC_UNUSED)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    int refused = 0;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        g_autoptr(GString) stream = g_string_new(requests);
        for (int count = g_rand_int_range(random, 1, 4); count > 0; count--)
            mutate(stream, random);
        g_autofree char *transcript =
            transcribe((Bytes){(uint8_t *)stream->str, stream->len}, random, 1 << round % 10);
        refused += g_str_has_suffix(transcript, "invalid");
    }
    assert_in_range(refused, ROUNDS, 4 * ROUNDS - 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_any_split_reads_the_same),
        cmocka_unit_test(test_ambiguous_lengths_are_refused_before_the_head_is_given),
        cmocka_unit_test(test_bad_targets_are_refused),
        cmocka_unit_test(test_oversized_heads_are_refused),
        cmocka_unit_test(test_damaged_streams_are_read_or_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
