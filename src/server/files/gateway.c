#include "server/files/gateway.h"

#include <event2/listener.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/home.h"
#include "base/passing.h"
#include "net/tcp.h"
#include "server/files/file_login.h"
#include "server/files/mount_relay.h"
#include "server/files/proftpd.h"
#include "server/files/quota.h"

enum {
    DEFAULT_CONNECTIONS = 200,
    /* Of those that have not logged in, from one address. Together they may take half of all. */
    STRANGERS_PER_PARTY = 16,
    CONNECTIONS_PER_USER = 32,
    ACCEPT_PAUSE = 1000,
};

typedef struct Door {
    Gateway *gateway;
    Protocol protocol;
    const char *address; /* as configured; NULL if it is off */
    Proftpd *proftpd;
    struct evconnlistener *listener;
} Door;

struct Gateway {
    Server *server;
    Door doors[PROTOCOL_COUNT];
    GQueue connections;
};

typedef struct Connection {
    const Door *door;
    Lifetime *lifetime;
    char *address;
    char *party;
    Radius *radius;
    int cell;
    struct event *cell_speaks;
    int device;       /* -1 until the cell has passed it */
    const User *user; /* whose name was last given */
    bool is_logged_in;
} Connection;

static Server *server_of(const Connection *connection)
{
    return connection->door->gateway->server;
}

static void end_connection(void *data)
{
    lifetime_end(((Connection *)data)->lifetime);
}

static void connection_clear(void *data)
{
    Connection *connection = data;
    g_queue_remove(&connection->door->gateway->connections, connection);
    g_clear_pointer(&connection->cell_speaks, event_free);
    descriptor_close(&connection->device);
    descriptor_close(&connection->cell);
    g_free(connection->address);
    g_free(connection->party);
}

/* Those who have logged in as that user; or without one, those who have not, from that party or from any. */
static int64_t count_connections(const Gateway *gateway, const User *user, const char *party)
{
    int64_t count = 0;
    for (const GList *link = gateway->connections.head; link; link = link->next) {
        const Connection *other = link->data;
        if (user)
            count += other->is_logged_in && other->user == user;
        else
            count += !other->is_logged_in && (!party || g_strcmp0(party, other->party) == 0);
    }
    return count;
}

/* A user over the quota is let in to read and to delete, and told. */
static void welcome(void *data, const GError *over_quota)
{
    radius_answer(((Connection *)data)->radius, true, over_quota ? over_quota->message : NULL);
}

static void finish_login(void *data, Site *site, const GError *error)
{
    Connection *connection = data;
    Server *server = server_of(connection);
    if (error ||
        count_connections(connection->door->gateway, connection->user, NULL) >= CONNECTIONS_PER_USER) {
        radius_answer(connection->radius, false,
                      error ? error->message : "you have too many connections; close some");
        return;
    }
    int64_t owner = connection->user->identity.owner;
    connection->is_logged_in = true;
    mount_relay_begin(server, owner, site, connection->device, connection->lifetime, end_connection,
                      connection);
    quota_admit(server, owner, 0, connection->lifetime, welcome, connection);
}

static void begin_login(void *data, const char *name, const char *password)
{
    Connection *connection = data;
    Server *server = server_of(connection);
    connection->user = file_login_user(server, name);
    FileLogin login = {server,
                       protocol_name(connection->door->protocol),
                       connection->address,
                       connection->lifetime,
                       finish_login,
                       connection};
    file_login_check(&login, name, password);
}

/* It passes the device before it starts ProFTPD, and all that can follow is its end. */
static void hear_cell(evutil_socket_t cell, short events G_GNUC_UNUSED, void *data)
{
    Connection *connection = data;
    AUTO_BUFFER ignored = {0};
    bool is_first = connection->device < 0;
    if (is_first)
        connection->device = descriptor_receive(cell, &ignored);
    if (!is_first || connection->device < 0)
        end_connection(connection);
}

static void end_if_stranger(void *data)
{
    if (!((Connection *)data)->is_logged_in)
        end_connection(data);
}

static bool start_proftpd(Connection *connection, int client, GError **error)
{
    connection->radius = radius_open(connection->lifetime, begin_login, connection, error);
    if (connection->radius)
        connection->cell =
            proftpd_start(connection->door->proftpd, client, radius_address(connection->radius), error);
    if (connection->cell < 0)
        return false;
    connection->cell_speaks =
        event_new(loop_base(), connection->cell, EV_READ | EV_PERSIST, hear_cell, connection);
    event_add(connection->cell_speaks, NULL);
    lifetime_after(connection->lifetime, LOGIN_SECONDS * 1000, end_if_stranger, connection);
    return true;
}

static bool is_crowded(const Gateway *gateway, const char *party)
{
    int64_t configured = gateway->server->config->files.connections;
    int64_t limit = configured == SPEC_UNSET ? DEFAULT_CONNECTIONS : configured;
    return gateway->connections.length >= limit ||
           count_connections(gateway, NULL, NULL) >= (limit + 1) / 2 ||
           count_connections(gateway, NULL, party) >= STRANGERS_PER_PARTY;
}

static void take_client(struct evconnlistener *listener G_GNUC_UNUSED, evutil_socket_t socket,
                        struct sockaddr *peer G_GNUC_UNUSED, int size G_GNUC_UNUSED, void *data)
{
    static const char refusal[] = "421 Too many connections; try again soon\r\n";
    const Door *door = data;
    AUTO_CLOSE client = socket;
    g_autofree char *address = tcp_peer_address(client);
    g_autofree char *party = address ? tcp_address_party(address) : NULL;
    if (!party || is_crowded(door->gateway, party)) {
        (void)send(client, refusal, strlen(refusal), MSG_DONTWAIT);
        return;
    }
    tcp_tune(client);
    Lifetime *lifetime = lifetime_new();
    Connection *connection = lifetime_alloc(lifetime, sizeof(Connection));
    *connection = (Connection){door,       lifetime,    g_steal_pointer(&address), g_steal_pointer(&party),
                               .cell = -1, .device = -1};
    g_queue_push_tail(&door->gateway->connections, connection);
    lifetime_on_end(lifetime, connection_clear, connection);
    g_autoptr(GError) error = NULL;
    if (start_proftpd(connection, client, &error))
        return;
    g_printerr("stoker: %s\n", error->message);
    end_connection(connection);
}

static void resume_accepting(void *listener)
{
    evconnlistener_enable(listener);
}

/* With no descriptor to spare, the same connection would wake the loop for ever. */
static void pause_accepting(struct evconnlistener *listener, void *door)
{
    evconnlistener_disable(listener);
    lifetime_after(((Door *)door)->gateway->server->lifetime, ACCEPT_PAUSE, resume_accepting, listener);
}

static bool open_door(Door *door, GError **error)
{
    const unsigned flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_LEAVE_SOCKETS_BLOCKING;
    door->proftpd = proftpd_prepare(door->gateway->server->config, door->protocol, error);
    int socket = door->proftpd ? tcp_listen(door->address, error) : -1;
    if (socket < 0) {
        g_prefix_error(error, "files.%s: ", protocol_name(door->protocol));
        return false;
    }
    evutil_make_socket_nonblocking(socket);
    door->listener = evconnlistener_new(loop_base(), take_client, door, flags, 0, socket);
    evconnlistener_set_error_cb(door->listener, pause_accepting);
    return true;
}

void gateway_expel(Gateway *gateway, const User *user)
{
    for (const GList *next = gateway->connections.head; next;) {
        Connection *connection = next->data;
        next = next->next;
        if (connection->user == user)
            end_connection(connection);
    }
}

static void expel_if_disabled(void *gateway, const User *user)
{
    if (user->is_disabled)
        gateway_expel(gateway, user);
}

static void gateway_clear(void *data)
{
    Gateway *gateway = data;
    while (!g_queue_is_empty(&gateway->connections))
        end_connection(g_queue_peek_head(&gateway->connections));
    for (Door *door = gateway->doors; door < gateway->doors + PROTOCOL_COUNT; door++) {
        g_clear_pointer(&door->listener, evconnlistener_free);
        proftpd_free(door->proftpd);
    }
}

Gateway *gateway_new(Server *server, GError **error)
{
    Gateway *gateway = lifetime_alloc(server->lifetime, sizeof(Gateway));
    gateway->server = server;
    gateway->doors[PROTOCOL_FTP] = (Door){gateway, PROTOCOL_FTP, .address = server->config->files.ftp};
    gateway->doors[PROTOCOL_SFTP] = (Door){gateway, PROTOCOL_SFTP, .address = server->config->files.sftp};
    lifetime_on_end(server->lifetime, gateway_clear, gateway);
    users_listen(server->users, server->lifetime, expel_if_disabled, gateway);
    for (Door *door = gateway->doors; door < gateway->doors + PROTOCOL_COUNT; door++) {
        if (door->address && !open_door(door, error))
            return NULL;
    }
    return gateway;
}

/* The name that users know the machine by, unless the door is only open to the machine itself. */
static char *name_host(const Door *door)
{
    const char *url = door->gateway->server->config->team.url;
    bool is_named_by_url = url && !tcp_is_on_loopback(evconnlistener_get_fd(door->listener));
    g_autofree char *own = g_strconcat("tcp://", door->address, NULL);
    g_autoptr(GUri) parsed = g_uri_parse(is_named_by_url ? url : own, G_URI_FLAGS_NONE, NULL);
    const char *host = g_uri_get_host(parsed);
    return g_strdup(g_str_equal(host, "0.0.0.0") || g_str_equal(host, "::") ? host_name() : host);
}

json_t *gateway_describe(const Gateway *gateway)
{
    json_t *doors = json_object();
    for (const Door *door = gateway->doors; door < gateway->doors + PROTOCOL_COUNT; door++) {
        g_autofree char *host = door->address ? name_host(door) : NULL;
        json_t *view = !host ? json_null()
                             : json_pack("{so si ss?}", "host", json_from_bytes(host), "port",
                                         tcp_port(evconnlistener_get_fd(door->listener)), "fingerprint",
                                         proftpd_fingerprint(door->proftpd));
        json_object_set_new(doors, protocol_name(door->protocol), view);
    }
    return doors;
}
