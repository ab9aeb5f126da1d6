#include "cloud/link.h"

#include <errno.h>

#include "cloud/frame_stream.h"

struct Link {
    Callback dial;
    DoneCallback lost;
    void *data;
    FrameStream *stream; /* NULL while there is no connection */
    GHashTable *calls;   /* by channel */
    uint32_t last_channel;
};

struct LinkCall {
    Link *link;
    uint32_t channel;
    LifetimeHook *hook;
    LinkHandlers handlers;
    DoneCallback done; /* instead of handlers.end */
    void *data;
    int64_t credit;
    size_t owed; /* received, and not yet given back as credit */
    bool held;
};

Link *link_new(Callback dial, DoneCallback lost, void *data)
{
    Link *link = g_new(Link, 1);
    *link = (Link){.dial = dial, .lost = lost, .data = data, .calls = g_hash_table_new(NULL, NULL)};
    return link;
}

void link_free(Link *link)
{
    g_assert(g_hash_table_size(link->calls) == 0);
    g_clear_pointer(&link->stream, frame_stream_free);
    g_hash_table_unref(link->calls);
    g_free(link);
}

static LinkCall *find_call(const Link *link, uint32_t channel)
{
    return g_hash_table_lookup(link->calls, GUINT_TO_POINTER(channel));
}

static void send_frame(const LinkCall *call, FrameType type, Bytes payload)
{
    if (call->link->stream)
        frame_stream_send(call->link->stream, call->channel, type, payload);
}

static void end_call(LinkCall *call, Bytes reply, const GError *error)
{
    g_hash_table_remove(call->link->calls, GUINT_TO_POINTER(call->channel));
    lifetime_forget(call->hook);
    if (call->done)
        call->done(call->data, error);
    else if (call->handlers.end)
        call->handlers.end(call->data, reply, error);
    g_free(call);
}

static void cancel_call(void *data)
{
    LinkCall *call = data;
    send_frame(call, FRAME_CANCEL, (Bytes){0});
    g_hash_table_remove(call->link->calls, GUINT_TO_POINTER(call->channel));
    g_free(call);
}

static void give_credit(LinkCall *call)
{
    if (call->held || call->owed < LINK_WINDOW / 2)
        return;
    uint8_t count[4];
    number_encode(count, sizeof count, call->owed);
    call->owed = 0;
    send_frame(call, FRAME_CREDIT, (Bytes){count, sizeof count});
}

static void receive_data(LinkCall *call, Bytes payload)
{
    const Link *link = call->link;
    uint32_t channel = call->channel;
    /* A user can take over their end of the link, and must not be able to fill the server's memory. */
    if (call->owed > LINK_WINDOW + FRAME_PAYLOAD_LIMIT) {
        link_fail(call->link, "stoker-runner sent more than it was asked for");
        return;
    }
    call->owed += payload.size;
    if (call->handlers.data)
        call->handlers.data(call->data, payload);
    /* The handler may have ended the call. */
    if (find_call(link, channel))
        give_credit(call);
}

static void receive_credit(LinkCall *call, Bytes payload)
{
    bool had_credit = link_call_has_credit(call);
    call->credit += payload.size == 4 ? (int64_t)number_decode(payload.data, 4) : 0;
    if (!had_credit && link_call_has_credit(call) && call->handlers.writable)
        call->handlers.writable(call->data);
}

static void receive_end(LinkCall *call, Bytes reply)
{
    g_autoptr(GError) error = NULL;
    if (message_has(reply, REPLY_ERROR)) {
        /* The child that did the work has died, which is as if the link had. */
        int number = (int)message_number(reply, REPLY_ERRNO);
        ErrorCode code = number == ENOLINK ? ERROR_UNREACHABLE : error_code_of_errno(number);
        error_set(&error, code, "%s", message_text(reply, REPLY_ERROR));
    }
    end_call(call, reply, error);
}

static void receive_frame(void *data, FrameHeader header, Bytes payload)
{
    LinkCall *call = find_call(data, header.channel);
    if (call && header.type == FRAME_DATA)
        receive_data(call, payload);
    else if (call && header.type == FRAME_CREDIT)
        receive_credit(call, payload);
    else if (call && header.type == FRAME_END)
        receive_end(call, payload);
}

static void lose_stream(void *data, const GError *error)
{
    Link *link = data;
    g_clear_pointer(&link->stream, frame_stream_free);
    link->lost(link->data, error);
    /* By channel, since a callback may cancel other calls, or make new ones on a new stream. */
    g_autoptr(GList) channels = g_hash_table_get_keys(link->calls);
    for (const GList *item = channels; item; item = item->next) {
        LinkCall *call = find_call(link, GPOINTER_TO_UINT(item->data));
        if (call)
            end_call(call, (Bytes){0}, error);
    }
}

void link_attach(Link *link, int descriptor)
{
    frame_stream_attach(link->stream, descriptor);
}

void link_fail(Link *link, const char *reason)
{
    if (link->stream)
        frame_stream_fail(link->stream, reason);
}

Buffer link_request(LinkOperation operation, const char *path)
{
    Buffer request = {0};
    message_add_number(&request, REQUEST_OPERATION, operation);
    message_add_text(&request, REQUEST_PATH, path);
    return request;
}

LinkCall *link_call(Link *link, Lifetime *lifetime, Buffer *request, const LinkHandlers *handlers, void *data)
{
    if (!link->stream) {
        link->stream = frame_stream_new(receive_frame, lose_stream, link);
        link->dial(link->data);
    }
    LinkCall *call = g_new(LinkCall, 1);
    *call = (LinkCall){
        .link = link,
        .channel = ++link->last_channel,
        .hook = lifetime_on_end(lifetime, cancel_call, call),
        .handlers = *handlers,
        .data = data,
        .credit = LINK_WINDOW,
    };
    g_hash_table_insert(link->calls, GUINT_TO_POINTER(call->channel), call);
    send_frame(call, FRAME_REQUEST, buffer_bytes(request));
    buffer_clear(request);
    return call;
}

void link_ask(Link *link, Lifetime *lifetime, Buffer *request, LinkReplyCallback callback, void *data)
{
    link_call(link, lifetime, request, &(LinkHandlers){.end = callback}, data);
}

LinkCall *link_do(Link *link, Lifetime *lifetime, Buffer *request, DoneCallback callback, void *data)
{
    LinkCall *call = link_call(link, lifetime, request, &(LinkHandlers){0}, data);
    call->done = callback;
    return call;
}

void link_call_send(LinkCall *call, Bytes bytes)
{
    call->credit -= (int64_t)bytes.size;
    send_frame(call, FRAME_DATA, bytes);
}

bool link_call_has_credit(const LinkCall *call)
{
    return call->credit > 0;
}

void link_call_hold(LinkCall *call, bool held)
{
    call->held = held;
    give_credit(call);
}
