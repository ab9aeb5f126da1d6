#include "server/images/bridge.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

typedef struct Bridge {
    Lifetime *lifetime;
    LifetimeHook *hook; /* on the caller's */
    struct bufferevent *socket;
    LinkCall *call; /* NULL once it has ended */
    char **trouble;
} Bridge;

static void bridge_free(void *data)
{
    Bridge *bridge = data;
    lifetime_end(bridge->lifetime);
    bufferevent_free(bridge->socket);
    g_free(bridge);
}

static void bridge_close(Bridge *bridge)
{
    lifetime_forget(bridge->hook);
    bridge_free(bridge);
}

static size_t backlog(const Bridge *bridge)
{
    return evbuffer_get_length(bufferevent_get_output(bridge->socket));
}

/* What comes after the call's end is dropped, so that a sender gets on to reading the answer. */
static void send_input(void *data)
{
    const Bridge *bridge = data;
    uint8_t chunk[LINK_CHUNK];
    while (!bridge->call || link_call_has_credit(bridge->call)) {
        size_t size = bufferevent_read(bridge->socket, chunk, sizeof chunk);
        if (size == 0)
            return;
        if (bridge->call)
            link_call_send(bridge->call, (Bytes){chunk, size});
    }
}

static void take_input(struct bufferevent *socket G_GNUC_UNUSED, void *bridge)
{
    send_input(bridge);
}

static void note_drained(struct bufferevent *socket G_GNUC_UNUSED, void *data)
{
    Bridge *bridge = data;
    if (bridge->call)
        link_call_hold(bridge->call, false);
    else
        bridge_close(bridge);
}

static void note_closed(struct bufferevent *socket G_GNUC_UNUSED, short events G_GNUC_UNUSED, void *bridge)
{
    bridge_close(bridge);
}

static void take_output(void *data, Bytes bytes)
{
    const Bridge *bridge = data;
    bufferevent_write(bridge->socket, bytes.data, bytes.size);
    if (backlog(bridge) > LINK_WINDOW)
        link_call_hold(bridge->call, true);
}

static void take_end(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Bridge *bridge = data;
    bridge->call = NULL;
    if (error && !*bridge->trouble)
        *bridge->trouble = g_strdup(error->message);
    if (backlog(bridge) == 0)
        bridge_close(bridge);
    else
        send_input(bridge);
}

void bridge_open(int socket, Link *link, Buffer *request, Lifetime *lifetime, char **trouble)
{
    evutil_make_socket_nonblocking(socket);
    Bridge *bridge = g_new(Bridge, 1);
    *bridge = (Bridge){
        .lifetime = lifetime_new(),
        .hook = lifetime_on_end(lifetime, bridge_free, bridge),
        .socket = bufferevent_socket_new(loop_base(), socket, BEV_OPT_CLOSE_ON_FREE),
        .trouble = trouble,
    };
    bufferevent_setcb(bridge->socket, take_input, note_drained, note_closed, bridge);
    bufferevent_setwatermark(bridge->socket, EV_READ, 0, LINK_WINDOW);
    bufferevent_set_max_single_write(bridge->socket, LINK_WINDOW);
    bufferevent_enable(bridge->socket, EV_READ);
    bridge->call = link_call(link, bridge->lifetime, request,
                             &(LinkHandlers){take_output, send_input, take_end}, bridge);
}
