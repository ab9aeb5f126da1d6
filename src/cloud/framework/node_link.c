/* The link to a framework's node: `stoker-runner serve` as the command of a session in that task. This passes
 * bytes between the session's packets and a socket, whose other end the node's link has. */

#include <errno.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/text.h"
#include "cloud/framework/tenants.h"
#include "net/channel.h"

enum {
    COMPLAINT_LIMIT = 300,
};

typedef struct Bridge {
    Site *node;
    Channel *socket;
    LinkCall *session; /* NULL once it has ended */
    Buffer received;   /* from the session, and not yet a whole packet */
    char *complaint;
} Bridge;

static void send_packet(const Bridge *bridge, PacketType type, Bytes content)
{
    AUTO_BUFFER packet = {0};
    packet_append(&packet, type, content);
    link_call_send(bridge->session, buffer_bytes(&packet));
}

static void advance(void *data)
{
    Bridge *bridge = data;
    if (bridge->session && channel_backlog(bridge->socket) == 0)
        link_call_hold(bridge->session, false);
    while (bridge->session && channel_input(bridge->socket).size > 0 &&
           link_call_has_credit(bridge->session)) {
        Bytes input = channel_input(bridge->socket);
        input.size = MIN(input.size, SESSION_CHUNK);
        send_packet(bridge, PACKET_INPUT, input);
        channel_consume(bridge->socket, input.size);
    }
}

static void give_up(const Bridge *bridge, const char *fallback)
{
    link_fail(bridge->node->link, bridge->complaint ? bridge->complaint : fallback);
}

static void take_packet(Bridge *bridge, Packet packet)
{
    if (packet.type == PACKET_OUTPUT) {
        channel_send(bridge->socket, &packet.content, 1);
    } else if (packet.type == PACKET_ERRORS || packet.type == PACKET_NOTE || packet.type == PACKET_FAILURE) {
        g_autofree char *text = g_strndup((const char *)packet.content.data, packet.content.size);
        g_free(bridge->complaint);
        bridge->complaint = text_shorten(g_strstrip(text), COMPLAINT_LIMIT);
    }
    if (packet.type == PACKET_FAILURE || packet.type == PACKET_EXIT)
        give_up(bridge, "its node's link has ended");
}

static void take_packets(void *data, Bytes bytes)
{
    Bridge *bridge = data;
    buffer_append(&bridge->received, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&bridge->received);
    for (Packet packet; packet_take(&rest, &packet);)
        take_packet(bridge, packet);
    if (!packet_may_follow(rest))
        give_up(bridge, "what its runner sent is damaged");
    buffer_discard(&bridge->received, bridge->received.size - rest.size);
    if (channel_backlog(bridge->socket) >= LINK_WINDOW)
        link_call_hold(bridge->session, true);
}

static void lose_session(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Bridge *bridge = data;
    bridge->session = NULL;
    give_up(bridge, error ? error->message : "the connection to it has ended");
}

static void bridge_clear(void *data)
{
    Bridge *bridge = data;
    channel_free(bridge->socket);
    buffer_clear(&bridge->received);
    g_free(bridge->complaint);
}

/* A session begins as a copy of the task's runner. */
static void open_session(Bridge *bridge, Site *way_in, Lifetime *lifetime)
{
    static const char *const command[] = {"/proc/self/exe", "serve", "--cgroup", "none"};
    static const LinkHandlers handlers = {.data = take_packets, .writable = advance, .end = lose_session};
    const Site *node = bridge->node;
    Buffer request = site_request_session(way_in, node->cloud->framework, node->host, SESSION_LINK);
    bridge->session = link_call(way_in->link, lifetime, &request, &handlers, bridge);
    AUTO_BUFFER opening = {0};
    for (size_t index = 0; index < G_N_ELEMENTS(command); index++)
        message_add_text(&opening, OPEN_ARGUMENT, command[index]);
    send_packet(bridge, PACKET_OPEN, buffer_bytes(&opening));
}

void node_open_link(Site *site, Lifetime *lifetime, SiteOpened opened)
{
    Cloud *cloud = site->cloud;
    g_autoptr(GError) error = NULL;
    int ends[2] = {-1, -1};
    Site *way_in = cloud_is_open(cloud) ? cloud_site_of(cloud->parent, cloud->framework, site->host) : NULL;
    if (!way_in) {
        error_set(&error, ERROR_UNREACHABLE, "the framework is not up");
    } else if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0) {
        error_set_errno(&error, errno, "make a socket");
    } else {
        Bridge *bridge = lifetime_alloc(lifetime, sizeof(Bridge));
        *bridge = (Bridge){site, .socket = channel_new(ends[1], advance, bridge)};
        lifetime_on_end(lifetime, bridge_clear, bridge);
        open_session(bridge, way_in, lifetime);
    }
    opened(site, ends[0], error);
}
