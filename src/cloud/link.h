/* The server's end of a link (wire/link.h). It connects when it is first needed, and again after a loss.
 *
 * Callbacks come from the loop, never from inside one of these calls. When the stream is lost, every open
 * call ends with ERROR_UNREACHABLE. */
#pragma once

#include "base/error.h"
#include "loop/lifetime.h"
#include "wire/link.h"
#include "wire/message.h"

typedef struct Link Link;
/* Valid until its end callback begins, or its lifetime ends. */
typedef struct LinkCall LinkCall;

typedef void (*LinkReplyCallback)(void *data, Bytes reply, const GError *error);

typedef struct LinkHandlers {
    void (*data)(void *data, Bytes bytes); /* may be NULL */
    Callback writable;                     /* there is credit again; may be NULL */
    LinkReplyCallback end;
} LinkHandlers;

/* `dial` is called when a connection is needed, and answers with one of the two calls below, now or later.
 * `lost` hears of every failure before the calls do. */
Link *link_new(Callback dial, DoneCallback lost, void *data);
/* Takes over a descriptor whose other end is `stoker-runner serve`. */
void link_attach(Link *link, int descriptor);
/* Also gives up a connection that has been made. */
void link_fail(Link *link, const char *reason);
/* The lifetimes of all its calls must have ended. */
void link_free(Link *link);

/* The start of a request; `path` may be NULL. */
Buffer link_request(LinkOperation operation, const char *path);

/* Each uses up the request. Ending the lifetime cancels the call. A callback may be NULL. */
LinkCall *link_call(Link *link, Lifetime *lifetime, Buffer *request, const LinkHandlers *handlers,
                    void *data);
void link_ask(Link *link, Lifetime *lifetime, Buffer *request, LinkReplyCallback callback, void *data);
LinkCall *link_do(Link *link, Lifetime *lifetime, Buffer *request, DoneCallback callback, void *data);

/* Sends up to LINK_CHUNK bytes; none ends the input. Wait for credit before sending more. */
void link_call_send(LinkCall *call, Bytes bytes);
bool link_call_has_credit(const LinkCall *call);
/* While a call is held the node gets no new credit, so its data soon stops. */
void link_call_hold(LinkCall *call, bool held);
