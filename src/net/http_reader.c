/* The only file that knows http-parser. It pushes; pausing it in each callback makes it pull. */
#include "net/http_reader.h"

#include <http_parser.h>

struct HttpReader {
    http_parser parser;
    enum http_parser_type type;
    HttpHead *head; /* from its first byte until it is taken */
    size_t head_size;
    bool in_body;
    HttpToken token;
    Bytes body;
    GError *error;
};

HttpReader *http_reader_new(HttpDirection direction)
{
    HttpReader *reader = g_new0(HttpReader, 1);
    reader->type = direction == HTTP_READ_REQUESTS ? HTTP_REQUEST : HTTP_RESPONSE;
    reader->parser.data = reader;
    http_parser_init(&reader->parser, reader->type);
    return reader;
}

void http_reader_free(HttpReader *reader)
{
    if (!reader)
        return;
    http_head_free(reader->head);
    g_clear_error(&reader->error);
    g_free(reader);
}

static int yield(HttpReader *reader, HttpToken token)
{
    reader->token = token;
    http_parser_pause(&reader->parser, 1);
    return 0;
}

static int on_message_begin(http_parser *parser)
{
    HttpReader *reader = parser->data;
    http_head_free(reader->head);
    reader->head = http_head_new();
    return 0;
}

static int on_target(http_parser *parser, const char *text, size_t length)
{
    HttpReader *reader = parser->data;
    g_string_append_len(reader->head->target, text, (gssize)length);
    return 0;
}

/* Names and values take turns, and each may come in several parts. Trailers are dropped. */
static int add_header_text(HttpReader *reader, bool is_value, const char *text, size_t length)
{
    if (reader->in_body)
        return 0;
    GPtrArray *headers = reader->head->headers;
    if (headers->len == 0 || (headers->len % 2 == 0) != is_value)
        g_ptr_array_add(headers, g_string_new(NULL));
    g_string_append_len(headers->pdata[headers->len - 1], text, (gssize)length);
    if (headers->len <= 2 * HTTP_HEADER_COUNT_LIMIT)
        return 0;
    error_set(&reader->error, ERROR_TOO_LARGE, "there are more than %d headers", HTTP_HEADER_COUNT_LIMIT);
    return -1;
}

static int on_header_name(http_parser *parser, const char *text, size_t length)
{
    return add_header_text(parser->data, false, text, length);
}

static int on_header_value(http_parser *parser, const char *text, size_t length)
{
    return add_header_text(parser->data, true, text, length);
}

/* The parser lets through spaces in a name and a NUL at the start of a value, which hide a header's meaning.
 */
static bool tidy_headers(HttpHead *head, GError **error)
{
    for (size_t index = 0; index < head->headers->len; index++) {
        GString *text = head->headers->pdata[index];
        bool is_name = index % 2 == 0;
        if (strcspn(text->str, is_name ? " \t" : "") != text->len)
            return error_set(error, ERROR_INVALID, "a header holds a forbidden character");
        g_string_truncate(text, strlen(g_strchomp(text->str)));
    }
    return true;
}

/* Where two programs could disagree on the end of a body, one request could hide inside another. */
static bool check_framing(const http_parser *parser, const HttpHead *head, GError **error)
{
    if (parser->http_major != 1)
        return error_set(error, ERROR_INVALID, "only HTTP/1.1 and HTTP/1.0 are spoken here");
    const char *encoding = http_head_header(head, "Transfer-Encoding", 0);
    bool has_length = http_head_header(head, "Content-Length", 0) != NULL;
    bool is_plainly_chunked = encoding && g_ascii_strcasecmp(encoding, "chunked") == 0 &&
                              !http_head_header(head, "Transfer-Encoding", 1) && !has_length &&
                              !head->is_version_1_0;
    bool parser_agrees = is_plainly_chunked == ((parser->flags & F_CHUNKED) != 0) &&
                         has_length == ((parser->flags & F_CONTENTLENGTH) != 0);
    if ((encoding && !is_plainly_chunked) || !parser_agrees)
        return error_set(
            error, ERROR_INVALID,
            "the body's length is ambiguous; send either Content-Length or Transfer-Encoding: chunked");
    return true;
}

static int on_head_complete(http_parser *parser)
{
    HttpReader *reader = parser->data;
    HttpHead *head = reader->head;
    head->method = http_method_str(parser->method);
    head->status = parser->status_code;
    head->is_version_1_0 = parser->http_minor == 0;
    head->keep_alive = !head->is_version_1_0 && http_should_keep_alive(parser);
    head->body_size = parser->flags & F_CONTENTLENGTH ? (int64_t)MIN(parser->content_length, INT64_MAX) : -1;
    if (!tidy_headers(head, &reader->error) || !check_framing(parser, head, &reader->error))
        return -1;
    reader->in_body = true;
    return yield(reader, HTTP_HEAD_READ);
}

static int on_body(http_parser *parser, const char *data, size_t size)
{
    HttpReader *reader = parser->data;
    reader->body = (Bytes){(const uint8_t *)data, size};
    return size > 0 ? yield(reader, HTTP_BODY_READ) : 0;
}

static int on_message_complete(http_parser *parser)
{
    return yield(parser->data, HTTP_END_READ);
}

static const http_parser_settings settings = {
    .on_message_begin = on_message_begin,
    .on_url = on_target,
    .on_header_field = on_header_name,
    .on_header_value = on_header_value,
    .on_headers_complete = on_head_complete,
    .on_body = on_body,
    .on_message_complete = on_message_complete,
};

/* `size` is not 0, which would tell the parser that the stream has ended. */
static size_t parse(HttpReader *reader, const uint8_t *data, size_t size)
{
    reader->token = HTTP_NEED_MORE;
    size_t used = http_parser_execute(&reader->parser, &settings, (const char *)data, size);
    enum http_errno fault = HTTP_PARSER_ERRNO(&reader->parser);
    if (fault == HPE_PAUSED)
        http_parser_pause(&reader->parser, 0);
    else if (fault != HPE_OK && !reader->error)
        error_set(&reader->error, ERROR_INVALID, "this is not valid HTTP: %s", http_errno_description(fault));
    return used;
}

HttpToken http_reader_next(HttpReader *reader, Bytes *input, Bytes *ret_body)
{
    if (reader->error)
        return HTTP_MALFORMED;
    if (input->size == 0)
        return HTTP_NEED_MORE;
    size_t room = reader->in_body ? input->size : HTTP_HEAD_SIZE_LIMIT - reader->head_size;
    size_t used = parse(reader, input->data, MIN(input->size, room));
    *input = bytes_after(*input, used);
    reader->head_size = reader->in_body ? 0 : reader->head_size + used;
    if (reader->head_size == HTTP_HEAD_SIZE_LIMIT && !reader->error)
        error_set(&reader->error, ERROR_TOO_LARGE, "the target and headers exceed %d KiB",
                  HTTP_HEAD_SIZE_LIMIT / 1024);
    if (reader->error)
        return HTTP_MALFORMED;
    if (reader->token == HTTP_BODY_READ)
        *ret_body = reader->body;
    if (reader->token == HTTP_END_READ) {
        reader->in_body = false;
        http_parser_init(&reader->parser, reader->type);
    }
    return reader->token;
}

HttpHead *http_reader_take_head(HttpReader *reader)
{
    return g_steal_pointer(&reader->head);
}

const GError *http_reader_error(const HttpReader *reader)
{
    return reader->error;
}

bool http_reader_is_in_head(const HttpReader *reader)
{
    return reader->head && !reader->in_body;
}

bool http_reader_is_in_body(const HttpReader *reader)
{
    return reader->in_body;
}

const char *http_status_phrase(int status)
{
    return http_status_str((enum http_status)status);
}
