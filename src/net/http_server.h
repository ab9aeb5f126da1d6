/* An HTTP/1.1 server on the event loop, with keep-alive, streaming both ways, and limits on sizes and time.
 *
 * A request lives from its head until its response is complete or its client goes away; then its lifetime
 * ends. So after http_respond(), http_respond_end() or http_abort(), touch neither the request nor what its
 * lifetime owns. Callbacks always come from the loop, never from inside one of these calls. */
#pragma once

#include "base/error.h"
#include "loop/lifetime.h"
#include "net/channel.h"
#include "net/http_head.h"
#include "wire/buffer.h"

typedef struct HttpServer HttpServer;
typedef struct HttpRequest HttpRequest;

/* Called when a request's head has arrived. A body that the handler does not ask for is discarded. */
typedef void (*HttpHandler)(void *data, HttpRequest *request);
typedef void (*HttpBodyCallback)(void *data, Bytes body, bool last);

/* Takes over a listening unix socket. Peers of another user are turned away. The process must ignore
 * SIGPIPE. */
HttpServer *http_server_new(int listener, HttpHandler handler, void *data);
/* Where and how to listen on TCP. */
typedef struct HttpListening {
    const char *address;     /* HOST:PORT */
    const char *certificate; /* a PEM file, which is read again when it changes; NULL for plain HTTP */
    const char *key;
    bool is_behind_proxy; /* which adds the client's address to X-Forwarded-For */
    bool is_private;      /* on 127.0.0.1, where other users of the machine are turned away */
} HttpListening;

/* Blocks, so it is for start-up. Plain HTTP is refused unless it is on loopback or behind a proxy. Anyone may
 * connect: see http_request_vouch(). */
HttpServer *http_server_listen(const HttpListening *listening, HttpHandler handler, void *data,
                               GError **error);
/* The port that it listens on, which was chosen for it if the address has 0. */
int http_server_port(const HttpServer *server);
/* How long a head may take in all (30 s at first), and how long a body may take for each 4 KiB (120 s). On
 * TCP these are also how long a stranger may stay, and how long a connection may be idle or leave a complete
 * response unread. A response that is under way has no limit. */
void http_server_set_time_limits(HttpServer *server, int64_t head_milliseconds, int64_t body_milliseconds);
/* Closes the listener and every connection, after one try at sending what is waiting. */
void http_server_free(HttpServer *server);

Lifetime *http_request_lifetime(const HttpRequest *request);
const char *http_request_method(const HttpRequest *request);
/* The path's segments, percent-decoded, then NULL. */
const char *const *http_request_path(const HttpRequest *request);
/* The decoded value of the `index`th query parameter of that name ("" if it has none), or NULL. */
const char *http_request_query(const HttpRequest *request, const char *name, size_t index);
const char *http_request_header(const HttpRequest *request, const char *name);
/* Every header: see net/http_head.h. */
const HttpHead *http_request_head(const HttpRequest *request);
/* The client's IP address; NULL on a unix socket. */
const char *http_request_peer(const HttpRequest *request);
/* Whether the client uses TLS, with this server or with the proxy before it. */
bool http_request_is_secure(const HttpRequest *request);
/* Says that the client has shown who it is. Until then a connection by TCP is a stranger's: it is closed
 * after 30 s, or sooner to make room for others. */
void http_request_vouch(HttpRequest *request);

/* Calls back once with the whole body. One over `limit` is answered with 413 instead, and a large one with
 * 503 while such bodies take 512 MiB together. */
void http_request_read_body(HttpRequest *request, size_t limit, HttpBodyCallback callback, void *data);
/* Calls back once with the next piece of the body, of up to 1 MiB, valid during the call. Ask again for more.
 */
void http_request_read_piece(HttpRequest *request, HttpBodyCallback callback, void *data);

/* Adds a header to the response, before that is begun. A value with a line break in it is left out. */
void http_add_header(HttpRequest *request, const char *name, const char *value);
/* Of the response; 0 until it has begun. */
int http_request_status(const HttpRequest *request);
/* Calls back as the response begins, from inside the call that begins it. The callback may only look. */
void http_request_when_answered(HttpRequest *request, Callback callback, void *data);

void http_respond(HttpRequest *request, int status, const char *content_type, Bytes body);
/* A chunked response. */
void http_respond_begin(HttpRequest *request, int status, const char *content_type);
/* The same for a body of exactly this size. If fewer bytes are written, its end drops the connection. */
void http_respond_begin_sized(HttpRequest *request, int status, const char *content_type, uint64_t size);
/* Always takes the bytes. False means that the client is behind: wait for http_respond_when_drained(). */
bool http_respond_write(HttpRequest *request, Bytes bytes);
/* Calls back once, when what was written has been sent. A later call replaces an earlier one. */
void http_respond_when_drained(HttpRequest *request, Callback callback, void *data);
void http_respond_end(HttpRequest *request);
/* Drops the connection, so that the client knows that the response is not whole. */
void http_abort(HttpRequest *request);

/* Answers 101, with `headers` as whole lines, and lends the connection to another protocol until
 * http_abort(). `changed` is called when input has arrived, and when the output has left. */
Channel *http_respond_upgrade(HttpRequest *request, const char *headers, Callback changed, void *data);
