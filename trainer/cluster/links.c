#include "cluster/links.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cluster/secret.h"

enum {
    POLL_MILLISECONDS = 500,
    BUSY_SECONDS = 3,   /* that a trainer gets to notice a loss by itself */
    NOTICE_SECONDS = 5, /* after which it says that it waits for a server */
    EVENTS = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH,
};

#define HOLD(client) G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(client)->lock)

/* Where to put a failure, if it is the first. */
static GError **first_failure(Client *client)
{
    return client->failure ? NULL : &client->failure;
}

static bool connect_link(Client *client, Link *link, const char *address, int64_t port, GError **error)
{
    const char *user = "stoker";
    g_autofree char *password = secret_prove(client->options.secret, PROOF_AT_GATE, NULL);
    g_autofree char *events = g_strdup_printf("inproc://events-%u", client->links->len);
    g_autofree char *endpoint = transport_endpoint(link->socket, address, port);
    (void)zmq.setsockopt(link->socket, ZMQ_PLAIN_USERNAME, user, strlen(user));
    (void)zmq.setsockopt(link->socket, ZMQ_PLAIN_PASSWORD, password, strlen(password));
    return (zmq.socket_monitor(link->socket, events, EVENTS) == 0 &&
            zmq.connect(link->monitor, events) == 0 && zmq.connect(link->socket, endpoint) == 0) ||
           error_set_errno(error, errno, "connect to %s", link->name);
}

bool links_add(Client *client, const Address *server, int64_t port, GError **error)
{
    HOLD(client);
    int64_t timeout = client->options.peer_timeout;
    Link *link = client_link(client, g_array_set_size(client->links, client->links->len + 1)->len - 1);
    link->name = g_strdup_printf(strchr(server->host, ':') ? "server [%s]:%" PRId64 : "server %s:%" PRId64,
                                 server->host, port);
    link->socket = transport_socket(client->context, ZMQ_DEALER, timeout, error);
    link->monitor = link->socket ? transport_socket(client->context, ZMQ_PAIR, timeout, error) : NULL;
    return link->monitor && connect_link(client, link, server->numeric, port, error);
}

void links_free(Client *client)
{
    for (guint shard = 0; shard < client->links->len; shard++) {
        Link *link = client_link(client, shard);
        if (link->socket && (link->is_lost || !link->is_heard))
            transport_set(link->socket, ZMQ_LINGER, 0);
        /* An event that nobody can take would hold up ZeroMQ's thread. */
        if (link->socket)
            (void)zmq.socket_monitor(link->socket, NULL, 0);
        g_clear_pointer(&link->socket, zmq.close);
        g_clear_pointer(&link->monitor, zmq.close);
        json_decref(link->welcome);
        g_free(link->name);
    }
    g_array_unref(client->links);
}

void client_send(Client *client, int64_t shard, Envelope *envelope)
{
    HOLD(client);
    Link *link = client_link(client, shard);
    ParcelType type = envelope->parcel.type;
    if (link->is_lost || (client->failure && type != PARCEL_FAILURE))
        return;
    (void)transport_send(link->socket, NULL, envelope);
    bool is_answered = type != PARCEL_STEP && type != PARCEL_FAILURE;
    link->open += is_answered;
    client->open += is_answered;
}

void client_tell_all(Client *client, ParcelType type, json_t *fields)
{
    g_autoptr(Envelope) envelope = envelope_with_fields(type, fields);
    for (guint shard = 0; shard < client->links->len; shard++) {
        if (client_link(client, shard)->monitor)
            client_send(client, shard, envelope);
    }
}

static void take_failure(Client *client, const Link *link, const json_t *fields)
{
    g_autofree char *reason = parcel_text(fields, "reason");
    if (json_get_flag(fields, "is_refusal"))
        error_set(first_failure(client), ERROR_CONFLICT, "%s refused this trainer: %s", link->name, reason);
    else
        error_set(first_failure(client), ERROR_UNREACHABLE, PEER_FAILURE "%s", reason);
}

static bool take_answer(Client *client, int64_t shard, const Parcel *parcel, GError **error)
{
    Link *link = client_link(client, shard);
    bool is_answer =
        parcel->type == PARCEL_ANSWER || parcel->type == PARCEL_ABANDONED || parcel->type == PARCEL_VALUES;
    if (is_answer ? link->open == 0 : parcel->type != PARCEL_PULSE)
        return error_set(error, ERROR_INVALID, "its type, %d, is out of turn", parcel->type);
    link->open -= is_answer;
    client->open -= is_answer;
    if (is_answer && !link->welcome)
        link->welcome = json_incref(parcel->fields);
    return !client->receiver.take || client->receiver.take(client->receiver.context, shard, parcel, error);
}

/* Takes all that has come from a shard. Without `wants_answers` it only looks for a failure. */
static void drain(Client *client, int64_t shard, bool wants_answers)
{
    Link *link = client_link(client, shard);
    while (!client->failure) {
        g_autoptr(Envelope) envelope = transport_receive(link->socket, false);
        if (!envelope)
            return;
        link->is_heard = true;
        if (envelope->parcel.type == PARCEL_FAILURE)
            take_failure(client, link, envelope->parcel.fields);
        else if (envelope->problem ||
                 (wants_answers && !take_answer(client, shard, &envelope->parcel, &envelope->problem)))
            error_set(first_failure(client), ERROR_INVALID, "%s sent a malformed message: %s", link->name,
                      envelope->problem->message);
    }
}

/* An event has two parts: its number with a value, and the endpoint. Returns 0 if there is none. */
static uint16_t take_event(Link *link)
{
    uint16_t event = 0;
    if (link->is_lost || !link->monitor || zmq.recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0)
        return 0;
    (void)zmq.recv(link->monitor, &(char){0}, 1, ZMQ_DONTWAIT);
    return event;
}

/* A server that ends for another's fault has said so before. */
static void check_for_loss(Client *client, int64_t shard)
{
    Link *link = client_link(client, shard);
    uint16_t event = take_event(link);
    if (!event)
        return;
    link->is_lost = true;
    if (client->is_closing) {
        client->open -= link->open;
        link->open = 0;
        return;
    }
    for (guint other = 0; other < client->links->len; other++)
        drain(client, other, false);
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        error_set(first_failure(client), ERROR_UNAUTHENTICATED,
                  "%s refused this trainer: it has another secret; give all the same " SECRET_VARIABLE,
                  link->name);
    else if (!link->is_heard)
        error_set(
            first_failure(client), ERROR_FAILED,
            "%s did not answer; check that `stoker pserver` has that port, and the same " SECRET_VARIABLE,
            link->name);
    else
        error_set(first_failure(client), ERROR_UNREACHABLE,
                  PEER_FAILURE "%s has died, or was silent for %" PRId64 " s", link->name,
                  client->options.peer_timeout);
}

static void poll_links(Client *client)
{
    guint count = client->links->len;
    g_autofree zmq_pollitem_t(*items)[2] = g_malloc(count * sizeof *items);
    for (guint shard = 0; shard < count; shard++) {
        const Link *link = client_link(client, shard);
        short events = link->is_lost ? 0 : ZMQ_POLLIN;
        items[shard][0] = (zmq_pollitem_t){link->socket, .events = events};
        items[shard][1] = (zmq_pollitem_t){link->monitor, .events = events};
    }
    if (zmq.poll(*items, 2 * (int)count, POLL_MILLISECONDS) < 1)
        return;
    for (guint shard = 0; shard < count; shard++) {
        if (items[shard][0].revents)
            drain(client, shard, true);
        if (items[shard][1].revents)
            check_for_loss(client, shard);
    }
}

/* A server that has never been heard has no connection whose heartbeats could fail. */
static void check_patience(Client *client, int64_t seconds, bool *has_said_so)
{
    for (guint shard = 0; shard < client->links->len && seconds >= 1; shard++) {
        const Link *link = client_link(client, shard);
        if (link->is_heard)
            continue;
        if (seconds >= client->options.join_timeout) {
            error_set(first_failure(client), ERROR_FAILED,
                      "%s could not be reached within %" PRId64 " s; start `stoker pserver` there, check its "
                      "--port and --nics, or raise --join_timeout",
                      link->name, client->options.join_timeout);
        } else if (seconds >= NOTICE_SECONDS && !*has_said_so) {
            g_autofree char *text = g_strdup_printf("Waiting for %s", link->name);
            client->options.log('I', text);
            *has_said_so = true;
        }
    }
}

bool client_settle(Client *client, int64_t most_open, GError **error)
{
    HOLD(client);
    int64_t start = g_get_monotonic_time();
    bool has_said_so = false;
    while (client->open > most_open && !client->failure) {
        poll_links(client);
        check_patience(client, (g_get_monotonic_time() - start) / G_USEC_PER_SEC, &has_said_so);
    }
    if (client->failure)
        g_propagate_error(error, g_error_copy(client->failure));
    return !client->failure;
}

/* Returns whether the client is still open. */
static bool pause_for(Client *client, int64_t milliseconds)
{
    int64_t end = g_get_monotonic_time() + milliseconds * 1000;
    while (!client->is_closing && g_cond_wait_until(&client->closed, &client->lock, end))
        continue;
    return !client->is_closing;
}

/* A trainer that is busy may never come to say why it ends, and would then be blamed itself. */
static void pass_failure_on(Client *client)
{
    g_autoptr(Envelope) envelope = envelope_with_fields(PARCEL_FAILURE, describe_failure(client->failure));
    for (guint shard = 0; shard < client->links->len; shard++) {
        const Link *link = client_link(client, shard);
        if (link->monitor && !link->is_lost)
            (void)transport_send(link->socket, NULL, envelope);
    }
}

static void *watch(void *data)
{
    Client *client = data;
    HOLD(client);
    while (pause_for(client, POLL_MILLISECONDS) && !client->failure) {
        for (guint shard = 0; shard < client->links->len; shard++)
            check_for_loss(client, shard);
    }
    if (!client->is_closing)
        pass_failure_on(client);
    if (pause_for(client, (int64_t)BUSY_SECONDS * 1000))
        client->options.give_up(client->failure);
    return NULL;
}

void links_watch(Client *client)
{
    client->watcher = g_thread_new("watcher", watch, client);
}

void links_stop_watching(Client *client)
{
    g_mutex_lock(&client->lock);
    client->is_closing = true;
    g_cond_broadcast(&client->closed);
    g_mutex_unlock(&client->lock);
    g_clear_pointer(&client->watcher, g_thread_join);
}
