/* What the server's three files share: http_server.c accepts connections, http_connection.c reads their
 * requests and makes every callback, and http_request.c holds the calls that handlers make. */
#pragma once

#include "net/certificate.h"
#include "net/channel.h"
#include "net/http_reader.h"
#include "net/http_server.h"

struct HttpServer {
    int listener;
    struct event *acceptor;
    struct event *resumer; /* ends a pause in accepting */
    HttpHandler handler;
    void *data;
    bool is_on_tcp;
    Lifetime *screening; /* of a private one: of the looks at who has connected */
    bool is_behind_proxy;
    Certificate *certificate; /* NULL without TLS */
    GQueue connections;
    GQueue strangers; /* those of them that nobody has vouched for, oldest first */
    int64_t head_milliseconds;
    int64_t body_milliseconds;
    size_t gathered; /* of the whole bodies that are on their way */
};

typedef enum HttpWait {
    HTTP_WAIT_UNLIMITED,
    HTTP_WAIT_IDLE,
    HTTP_WAIT_HEAD,
    HTTP_WAIT_BODY,
    HTTP_WAIT_READER, /* of a response that is complete */
} HttpWait;

typedef struct HttpConnection {
    HttpServer *server;
    GList link;
    char *peer; /* NULL on a unix socket */
    GList stranger_link;
    struct event *eviction; /* NULL unless it is a stranger's */
    Channel *channel;       /* NULL once closed */
    HttpReader *reader;
    HttpRequest *request; /* NULL between requests */
    struct event *waker;
    struct event *deadline;
    HttpWait wait;    /* what the deadline is set for */
    size_t progress;  /* since then, of a body; or what was unsent then, of a response */
    size_t discarded; /* of a body that has outlived its request */
    bool advancing;
    bool closing; /* once the output has left */
} HttpConnection;

struct HttpRequest {
    HttpConnection *connection;
    HttpHead *head;
    Lifetime *lifetime;
    bool awaits_continue; /* the client holds its body back until it is asked for */
    bool responding;
    char *forwarded_for;
    GString *added_headers; /* or NULL */
    int status;
    bool is_sized;
    uint64_t unsent; /* of a sized body */
    Callback on_answered;
    void *answered_data;

    Buffer body;
    size_t body_limit;
    size_t gathered; /* its part of the server's */
    bool wants_whole_body;
    HttpBodyCallback on_body;
    void *body_data;

    Callback on_drained;
    void *drained_data;

    Callback on_traffic; /* once it is upgraded */
    void *traffic_data;
};

HttpConnection *http_connection_new(HttpServer *server, int socket);
void http_connection_close(HttpConnection *connection);
/* The first takes over `peer`, and makes the connection a stranger's; the second ends that. */
void http_connection_suspect(HttpConnection *connection, char *peer);
void http_connection_trust(HttpConnection *connection);
/* Has the connection look again at what it can do, from the loop. */
void http_connection_wake(HttpConnection *connection);
/* Answers with the API's form of an error, unless a response has begun, and then closes. */
void http_connection_refuse(HttpConnection *connection, int status, ErrorCode code, const char *message);

HttpRequest *http_request_new(HttpConnection *connection, HttpHead *head);
/* Ends its lifetime and frees it. */
void http_request_finish(HttpRequest *request);
/* Answers with the API's form of an error. */
void http_respond_refusal(HttpRequest *request, int status, ErrorCode code, const char *message);
