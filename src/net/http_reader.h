/* Splits a stream of HTTP/1.x messages into tokens, however it is cut into pieces. Does no I/O. */
#pragma once

#include "net/http_head.h"
#include "wire/buffer.h"

enum {
    HTTP_HEAD_SIZE_LIMIT = 64 * 1024,
    HTTP_HEADER_COUNT_LIMIT = 100,
};

typedef enum HttpDirection {
    HTTP_READ_REQUESTS,
    HTTP_READ_RESPONSES,
} HttpDirection;

/* A message is one head, any number of pieces of body, and an end. */
typedef enum HttpToken {
    HTTP_NEED_MORE, /* the input is used up */
    HTTP_HEAD_READ,
    HTTP_BODY_READ,
    HTTP_END_READ,
    HTTP_MALFORMED, /* final */
} HttpToken;

typedef struct HttpReader HttpReader;

HttpReader *http_reader_new(HttpDirection direction);
void http_reader_free(HttpReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpReader, http_reader_free)

/* Moves `input` towards the end of the next token; what is left of it must be offered again. `ret_body`
 * points into the input. */
HttpToken http_reader_next(HttpReader *reader, Bytes *input, Bytes *ret_body);
/* After HTTP_HEAD_READ: the head, to be freed. */
HttpHead *http_reader_take_head(HttpReader *reader);
/* After HTTP_MALFORMED: ERROR_TOO_LARGE for a head beyond the limits, else ERROR_INVALID. */
const GError *http_reader_error(const HttpReader *reader);

/* True if a part of a head has arrived, and the rest has not. */
bool http_reader_is_in_head(const HttpReader *reader);
/* True from HTTP_HEAD_READ until HTTP_END_READ. */
bool http_reader_is_in_body(const HttpReader *reader);

/* "Not Found" for 404. */
const char *http_status_phrase(int status);
