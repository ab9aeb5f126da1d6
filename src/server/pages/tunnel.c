#include "server/pages/tunnel.h"

#include "base/text.h"
#include "server/session.h"

enum {
    INPUT_LIMIT = 256 * 1024,
    FAILURE_LIMIT = 1000,
};

struct Tunnel {
    Lifetime *lifetime;
    LinkCall *call;  /* NULL once it has ended */
    Buffer received; /* not yet a whole packet */
    Buffer input;
    size_t consumed;
    Buffer unsent; /* packets that wait for credit */
    bool is_connected;
    bool has_ended;
    char *failure;
    Callback changed;
    void *data;
};

static void flush(Tunnel *tunnel)
{
    Bytes rest = buffer_bytes(&tunnel->unsent);
    while (rest.size > 0 && tunnel->call && link_call_has_credit(tunnel->call)) {
        size_t count = MIN(rest.size, LINK_CHUNK);
        link_call_send(tunnel->call, (Bytes){rest.data, count});
        rest = bytes_after(rest, count);
    }
    buffer_discard(&tunnel->unsent, tunnel->unsent.size - rest.size);
}

static void fail(Tunnel *tunnel, Bytes reason)
{
    if (tunnel->has_ended)
        return;
    g_autofree char *text = g_strndup((const char *)reason.data, reason.size);
    tunnel->failure = text_shorten(reason.size > 0 ? text : "the connection to it was cut", FAILURE_LIMIT);
    tunnel->has_ended = true;
}

static void take_packet(Tunnel *tunnel, Packet packet)
{
    if (packet.type == PACKET_READY)
        tunnel->is_connected = true;
    else if (packet.type == PACKET_OUTPUT && packet.content.size > 0)
        buffer_append(&tunnel->input, packet.content.data, packet.content.size);
    else if (packet.type == PACKET_OUTPUT)
        tunnel->has_ended = true;
    else if (packet.type == PACKET_FAILURE)
        fail(tunnel, packet.content);
}

static void take_bytes(void *data, Bytes bytes)
{
    Tunnel *tunnel = data;
    if (tunnel->has_ended)
        return;
    buffer_discard(&tunnel->input, tunnel->consumed);
    tunnel->consumed = 0;
    buffer_append(&tunnel->received, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&tunnel->received);
    for (Packet packet; !tunnel->has_ended && packet_take(&rest, &packet);)
        take_packet(tunnel, packet);
    /* A link that does not keep to its credit must not fill the server's memory. */
    if (!packet_may_follow(rest) || tunnel->input.size > INPUT_LIMIT + 4 * LINK_WINDOW)
        fail(tunnel, bytes_of_text("what its runner sent is damaged"));
    buffer_discard(&tunnel->received, tunnel->received.size - rest.size);
    link_call_hold(tunnel->call, tunnel->input.size >= INPUT_LIMIT);
    tunnel->changed(tunnel->data);
}

static void take_credit(void *data)
{
    Tunnel *tunnel = data;
    flush(tunnel);
    tunnel->changed(tunnel->data);
}

static void lose_call(void *data, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    Tunnel *tunnel = data;
    tunnel->call = NULL;
    fail(tunnel, bytes_of_text(error ? error->message : ""));
    tunnel->changed(tunnel->data);
}

static void report_lost_cloud(void *data)
{
    Tunnel *tunnel = data;
    fail(tunnel, bytes_of_text("its cloud is no longer in the configuration"));
    tunnel->changed(tunnel->data);
}

static void connect_to_task(Tunnel *tunnel, Site *site, const Job *job, const Task *task, int port)
{
    site_hurry(site);
    Buffer opening = site_request_session(site, job, task, SESSION_VIEWER);
    LinkHandlers handlers = {.data = take_bytes, .writable = take_credit, .end = lose_call};
    tunnel->call = link_call(site->link, tunnel->lifetime, &opening, &handlers, tunnel);
    AUTO_BUFFER request = {0};
    if (port == TUNNEL_TO_PAGE)
        message_add_number(&request, OPEN_PAGE, true);
    else
        message_add_number(&request, OPEN_PORT, port);
    packet_append(&tunnel->unsent, PACKET_OPEN, buffer_bytes(&request));
    flush(tunnel);
}

Tunnel *tunnel_open(Server *server, Job *job, int64_t rank, int port, Callback changed, void *data)
{
    Tunnel *tunnel = g_new(Tunnel, 1);
    *tunnel = (Tunnel){.lifetime = lifetime_new(), .changed = changed, .data = data};
    const Task *task = &job->tasks[rank];
    Site *site = session_find_site(&(Call){.server = server, .lifetime = tunnel->lifetime, .job = job}, task);
    if (site)
        connect_to_task(tunnel, site, job, task, port);
    else
        lifetime_after(tunnel->lifetime, 0, report_lost_cloud, tunnel);
    return tunnel;
}

void tunnel_set_listener(Tunnel *tunnel, Callback changed, void *data)
{
    tunnel->changed = changed;
    tunnel->data = data;
}

void tunnel_free(Tunnel *tunnel)
{
    if (!tunnel)
        return;
    lifetime_end(tunnel->lifetime);
    buffer_clear(&tunnel->received);
    buffer_clear(&tunnel->input);
    buffer_clear(&tunnel->unsent);
    g_free(tunnel->failure);
    g_free(tunnel);
}

bool tunnel_is_connected(const Tunnel *tunnel)
{
    return tunnel->is_connected;
}

bool tunnel_has_ended(const Tunnel *tunnel)
{
    return tunnel->has_ended;
}

const char *tunnel_failure(const Tunnel *tunnel)
{
    return tunnel->failure;
}

Bytes tunnel_input(const Tunnel *tunnel)
{
    return bytes_after(buffer_bytes(&tunnel->input), tunnel->consumed);
}

void tunnel_consume(Tunnel *tunnel, size_t count)
{
    tunnel->consumed += count;
    if (tunnel->call && tunnel_input(tunnel).size < INPUT_LIMIT)
        link_call_hold(tunnel->call, false);
}

void tunnel_send(Tunnel *tunnel, Bytes bytes)
{
    while (bytes.size > 0 && !tunnel->has_ended) {
        size_t count = MIN(bytes.size, SESSION_CHUNK);
        packet_append(&tunnel->unsent, PACKET_INPUT, (Bytes){bytes.data, count});
        bytes = bytes_after(bytes, count);
    }
    flush(tunnel);
}

bool tunnel_has_room(const Tunnel *tunnel)
{
    return tunnel->unsent.size == 0;
}
