/* One API request, and the ways to answer it. Answering ends the call: touch nothing of it afterwards. */
#pragma once

#include "net/http_server.h"
#include "server/jobs.h"
#include "server/users.h"

typedef struct Call Call;
typedef struct Caller Caller;
typedef void (*RouteHandler)(Call *call);

struct Call {
    Server *server;
    HttpRequest *request;
    Lifetime *lifetime;
    Caller *caller;   /* who makes it: server/accounts/caller.h */
    const User *user; /* for whom it is made */
    int64_t owner;    /* that one's id */
    json_t *body;     /* an object, if the route takes one */
    Job *job;         /* as stored, if the route names one */
    json_t *spec;     /* that job's */
    void *state;      /* the route's own */

    bool streaming;
    LinkCall *source; /* where a streamed answer comes from, if over a link */
};

/* Takes over `value`. */
void call_reply(Call *call, int status, json_t *value);
/* If a streamed answer has begun, these can only break it off. */
void call_fail(Call *call, const GError *error);
void call_refuse(Call *call, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Begins a streamed answer, unless it has begun. End it with http_respond_end(). */
void call_begin_stream(Call *call, const char *content_type);
/* Has a browser save the answer, under the last part of the path. */
void call_name_download(Call *call, const char *path);
/* Both of those. */
void call_begin_download(Call *call, const char *content_type, const char *name);
/* False if the client is behind. */
bool call_write(Call *call, const char *text);
/* Writes bytes from `source`, and holds that back while the client is behind. */
void call_relay(Call *call, Bytes bytes);

/* A query parameter: true if it is "true", "1" or bare. */
bool call_flag(const Call *call, const char *name);
/* A whole number from 0 up; `value` is left alone if the parameter is absent. */
bool call_number(const Call *call, const char *name, int64_t *value, GError **error);

/* The user that the path names, or NULL after a refusal. Only an administrator learns who else exists. */
const User *call_named_user(Call *call);

/* Looks up a job by its id or name, fills in `job` and `spec`, and goes on. Answers errors itself. */
void call_find_job(Call *call, const char *reference, RouteHandler then);
/* The same for the call's job, to see it as it is now. */
void call_refresh_job(Call *call, RouteHandler then);
/* The same once all events added so far are on disk. */
void call_await_commit(Call *call, int64_t id, RouteHandler then);

/* The site of a task of the call's job, which a person now waits for; or NULL after answering with an error.
 */
Site *call_site(Call *call, const Task *task);
