/* One blocking HTTP request to a registry. What is uploaded or goes to a sink counts towards the errand's
 * step. */
#pragma once

#include "base/json.h"
#include "image/spool.h"

enum {
    STATUS_ACCEPTED = 202,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_NOT_ALLOWED = 405,
};

typedef struct Request {
    const char *method;
    const char *url;
    const char *authorization; /* which a redirection to another host does not get */
    const char *accept;
    const char *content_type;
    Bytes body;
    const Region *upload; /* instead */
    Sink sink;            /* takes a successful answer's body, in place of the Answer */
    void *data;
} Request;

typedef struct Answer {
    long status;
    int64_t length;  /* as it states it, or -1 */
    char *location;  /* absolute */
    char *challenge; /* WWW-Authenticate */
    Buffer body;
} Answer;

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

/* False only if there was no whole answer. `answer` is cleared first. */
bool request_send(const Request *request, Answer *answer, GError **error);
bool answer_is_good(const Answer *answer);
/* The body, or NULL if it is not JSON. */
json_t *answer_json(const Answer *answer);
/* The status, and the reason that a registry or an engine gives. */
char *answer_describe(const Answer *answer);
