#include "server/session.h"

#include <inttypes.h>

#include "cloud/framework/allocation.h"
#include "net/websocket.h"

enum {
    BACKLOG_LIMIT = 256 * 1024,
    KEY_LENGTH = 24,
};

struct Session {
    Call *call;
    WebSocket *socket;
    Channel *client;
    LinkCall *task;  /* NULL until it is connected */
    int64_t rank;    /* of that task */
    Buffer received; /* from the task, and not yet a whole packet */
    bool was_reached;
};

static void flush(Session *session)
{
    Buffer *output = websocket_output(session->socket);
    if (output->size > 0)
        channel_send(session->client, (Bytes[]){buffer_bytes(output)}, 1);
    buffer_clear(output);
}

static void finish(Session *session)
{
    websocket_close(session->socket);
    flush(session);
    http_abort(session->call->request);
}

void session_note(Session *session, const char *text)
{
    websocket_send(session->socket, PACKET_NOTE, bytes_of_text(text));
    flush(session);
}

void session_fail(Session *session, const char *text)
{
    websocket_send(session->socket, PACKET_FAILURE, bytes_of_text(text));
    finish(session);
}

/* The task's end speaks of itself as "it". */
static void fail_in_job(Session *session, Bytes reason)
{
    const Job *job = session->call->job;
    g_autofree char *plain = g_strdup_printf("%.*s", (int)reason.size, (const char *)reason.data);
    g_autofree char *of_task = task_say(job, &job->tasks[session->rank], plain);
    g_autofree char *text = g_strdup_printf("job %" PRId64 ": %s", job->id, of_task);
    session_fail(session, reason.size > 0 ? text : "");
}

static void send_to_task(Session *session, PacketType type, Bytes content)
{
    AUTO_BUFFER packet = {0};
    packet_append(&packet, type, content);
    for (size_t sent = 0; sent < packet.size; sent += LINK_CHUNK)
        link_call_send(session->task, (Bytes){packet.data + sent, MIN(packet.size - sent, LINK_CHUNK)});
}

/* Before the task is connected they are dropped, and the client is read only to hear it leave. */
static void pass_on_messages(Session *session)
{
    for (GBytes *next; (next = websocket_next_message(session->socket));) {
        g_autoptr(GBytes) message = next;
        Bytes whole = {0};
        whole.data = g_bytes_get_data(message, &whole.size);
        if (session->task && whole.size > 0)
            send_to_task(session, whole.data[0], bytes_after(whole, 1));
    }
}

static void advance(void *data)
{
    Session *session = data;
    if (session->task && channel_backlog(session->client) == 0)
        link_call_hold(session->task, false);
    while (channel_input(session->client).size > 0 &&
           (!session->task || link_call_has_credit(session->task))) {
        Bytes input = channel_input(session->client);
        input.size = MIN(input.size, LINK_CHUNK);
        bool is_open = websocket_receive(session->socket, input);
        channel_consume(session->client, input.size);
        pass_on_messages(session);
        /* Only a client that pings and never reads can get this far behind. */
        if (!is_open || channel_backlog(session->client) > 16 * BACKLOG_LIMIT) {
            finish(session);
            return;
        }
        flush(session);
    }
}

static void take_packets(void *data, Bytes bytes)
{
    Session *session = data;
    session->was_reached = true;
    buffer_append(&session->received, bytes.data, bytes.size);
    Bytes rest = buffer_bytes(&session->received);
    for (Packet packet; packet_take(&rest, &packet);) {
        if (packet.type == PACKET_FAILURE) {
            fail_in_job(session, packet.content);
            return;
        }
        websocket_send(session->socket, packet.type, packet.content);
        if (packet.type == PACKET_EXIT) {
            finish(session);
            return;
        }
    }
    if (!packet_may_follow(rest)) {
        fail_in_job(session, bytes_of_text("what its runner sent is damaged"));
        return;
    }
    buffer_discard(&session->received, session->received.size - rest.size);
    flush(session);
    if (channel_backlog(session->client) >= BACKLOG_LIMIT)
        link_call_hold(session->task, true);
}

static void lose_task(void *session, Bytes reply G_GNUC_UNUSED, const GError *error)
{
    fail_in_job(session, bytes_of_text(error ? error->message : "the connection to it has ended"));
}

/* A job in a framework is entered from its node. */
Site *session_find_site(const Call *call, const Task *task)
{
    Cloud *cloud = server_cloud_of(call->server, call->job);
    if (!cloud || !cloud->parent)
        return server_site_of(call->server, call->job, task);
    allocation_hold(cloud, call->lifetime);
    return cloud_find_site(cloud, task->node);
}

void session_connect(Session *session, const Task *task, Site *site, SessionRole role, Bytes request)
{
    Buffer opening = site_request_session(site, session->call->job, task, role);
    LinkHandlers handlers = {.data = take_packets, .writable = advance, .end = lose_task};
    session->rank = task->rank;
    session->task = link_call(site->link, session->call->lifetime, &opening, &handlers, session);
    send_to_task(session, PACKET_OPEN, request);
}

bool session_was_reached(const Session *session)
{
    return session->was_reached;
}

static bool check_handshake(const HttpRequest *request, GError **error)
{
    const char *upgrade = http_request_header(request, "Upgrade");
    const char *key = http_request_header(request, "Sec-WebSocket-Key");
    return (upgrade && g_ascii_strcasecmp(upgrade, "websocket") == 0 && key && strlen(key) == KEY_LENGTH &&
            g_strcmp0(http_request_header(request, "Sec-WebSocket-Version"), "13") == 0) ||
           error_set(error, ERROR_INVALID,
                     "this route is a WebSocket; connect to it with version 13 of that");
}

static void session_clear(void *data)
{
    Session *session = data;
    websocket_free(session->socket);
    buffer_clear(&session->received);
}

Session *session_accept(Call *call)
{
    g_autoptr(GError) error = NULL;
    WebSocket *socket =
        check_handshake(call->request, &error) ? websocket_new(false, PACKET_SIZE_LIMIT, &error) : NULL;
    if (!socket) {
        call_fail(call, error);
        return NULL;
    }
    Session *session = lifetime_alloc(call->lifetime, sizeof(Session));
    *session = (Session){.call = call, .socket = socket};
    lifetime_on_end(call->lifetime, session_clear, session);
    g_autofree char *accept = websocket_accept_value(http_request_header(call->request, "Sec-WebSocket-Key"));
    g_autofree char *headers = g_strdup_printf("Upgrade: websocket\r\nSec-WebSocket-Accept: %s\r\n", accept);
    session->client = http_respond_upgrade(call->request, headers, advance, session);
    call->streaming = true;
    return session;
}
