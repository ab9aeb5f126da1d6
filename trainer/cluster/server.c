/* A server's ports and threads, and what its shards share. */
#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <netdb.h>
#include <string.h>

#include "base/text.h"
#include "cluster/gate.h"
#include "cluster/secret.h"

enum {
    MOST_LOGGED_REFUSALS = 100,
    ENDPOINT_SIZE = 128,
};

typedef struct ifaddrs Interfaces;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Interfaces, freeifaddrs)

void server_log(const Server *server, char level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    server->options.log(level, text);
}

void server_log_refusal(Server *server, const char *address, const char *reason)
{
    if (server->refusals >= MOST_LOGGED_REFUSALS)
        return;
    bool is_last = ++server->refusals == MOST_LOGGED_REFUSALS;
    server_log(server, 'W', "refused a trainer at %s: %s%s", address, reason,
               is_last ? "; further ones are refused in silence" : "");
}

void server_fail(Server *server, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    char *none = NULL;
    if (!atomic_compare_exchange_strong(&server->failure, &none, reason))
        g_free(reason);
}

/* A link-local address would need its interface named by every trainer, so it is left out. */
static bool is_usable(const struct sockaddr *address)
{
    if (address && address->sa_family == AF_INET6)
        return !IN6_IS_ADDR_LINKLOCAL(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return address && address->sa_family == AF_INET;
}

static bool add_addresses(GPtrArray *addresses, const Interfaces *interfaces, const char *nic, GError **error)
{
    g_autoptr(GString) known = g_string_new(NULL);
    bool is_found = false;
    for (const Interfaces *each = interfaces; each; each = each->ifa_next) {
        char address[NI_MAXHOST];
        if (!is_usable(each->ifa_addr) || getnameinfo(each->ifa_addr, sizeof(struct sockaddr_in6), address,
                                                      sizeof address, NULL, 0, NI_NUMERICHOST) != 0)
            continue;
        g_string_append_printf(known, "%s%s (%s)", known->len ? ", " : "", each->ifa_name, address);
        if (!g_str_equal(each->ifa_name, nic) && !g_str_equal(address, nic))
            continue;
        is_found = true;
        if (!g_ptr_array_find_with_equal_func(addresses, address, g_str_equal, NULL))
            g_ptr_array_add(addresses, g_strdup(address));
    }
    g_autofree char *excerpt = text_excerpt(nic);
    return is_found || error_set(error, ERROR_USAGE, "--nics names '%s', and this machine has only %s",
                                 excerpt, known->str);
}

static GPtrArray *find_addresses(const char *nics, GError **error)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Interfaces) interfaces = NULL;
    if (!nics) {
        g_ptr_array_add(addresses, g_strdup("*"));
        return g_steal_pointer(&addresses);
    }
    if (getifaddrs(&interfaces) < 0) {
        error_set_errno(error, errno, "list the network interfaces");
        return NULL;
    }
    g_auto(GStrv) names = g_strsplit(nics, ",", -1);
    for (char **name = names; *name; name++) {
        if (!add_addresses(addresses, interfaces, g_strstrip(*name), error))
            return NULL;
    }
    return g_steal_pointer(&addresses);
}

/* A port that the kernel chose for the first address is then used for the others. */
static bool listen_on(Shard *shard, const char *address, GError **error)
{
    g_autofree char *endpoint = transport_endpoint(shard->socket, address, shard->port);
    if (zmq.bind(shard->socket, endpoint) < 0)
        return error_set(error, ERROR_FAILED, "listen on port %" PRId64 " of %s: %s; choose another --port",
                         shard->port, g_str_equal(address, "*") ? "this machine" : address,
                         g_strerror(errno));
    char bound[ENDPOINT_SIZE] = "";
    (void)zmq.getsockopt(shard->socket, ZMQ_LAST_ENDPOINT, bound, &(size_t){sizeof bound});
    const char *colon = strrchr(bound, ':');
    if (colon)
        shard->port = g_ascii_strtoll(colon + 1, NULL, 10);
    return true;
}

static bool add_shard(Server *server, const GPtrArray *addresses, GError **error)
{
    const ServerOptions *options = &server->options;
    int64_t index = server->shard_count++;
    bool is_fixed = options->port > 0 && (index == 0 || options->has_consecutive_ports);
    Shard *shard = &server->shards[index];
    *shard = (Shard){
        .server = server,
        .index = index,
        .port = is_fixed ? options->port + index : 0,
        .socket = transport_socket(server->context, ZMQ_ROUTER, options->peer_timeout, error),
        .seats = g_new0(Seat, options->trainers),
        .taken = g_hash_table_new(g_bytes_hash, g_bytes_equal),
    };
    if (!shard->socket)
        return false;
    transport_set(shard->socket, ZMQ_ROUTER_MANDATORY, true);
    transport_set(shard->socket, ZMQ_PLAIN_SERVER, true);
    transport_set(shard->socket, ZMQ_BACKLOG, MOST_TRAINERS);
    for (size_t each = 0; each < addresses->len; each++) {
        if (!listen_on(shard, addresses->pdata[each], error))
            return false;
    }
    return true;
}

static void announce(const Server *server, const GPtrArray *addresses)
{
    const ServerOptions *options = &server->options;
    g_autoptr(GString) places = g_string_new(server->shard_count > 1 ? "ports" : "port");
    for (int64_t index = 0; index < server->shard_count; index++)
        g_string_append_printf(places, "%s %" PRId64, index > 0 ? "," : "", server->shards[index].port);
    bool is_open = false;
    for (size_t index = 0; index < addresses->len; index++) {
        const char *address = addresses->pdata[index];
        g_string_append_printf(places, "%s %s", index > 0 ? "," : " of",
                               options->nics ? address : "every address");
        is_open |= !g_str_has_prefix(address, "127.") && !g_str_equal(address, "::1");
    }
    if (is_open && !options->secret)
        server_log(server, 'W',
                   "whoever reaches this server can join it; give all the same " SECRET_VARIABLE);
    server_log(server, 'I', "Listening on %s for %" PRId64 " trainer%s", places->str, options->trainers,
               options->trainers > 1 ? "s" : "");
}

Server *server_start(const ServerOptions *options, GError **error)
{
    int64_t count = options->ports.dense + options->ports.sparse;
    g_autoptr(GPtrArray) addresses = find_addresses(options->nics, error);
    /* The device is prepared here, since several shards would otherwise do that at once. */
    if (!addresses || !cpu_device.prepare(error))
        return NULL;
    g_autoptr(Server) server = g_new0(Server, 1);
    server->options = *options;
    server->shards = g_new(Shard, count);
    server->context = transport_open(count, error);
    server->gate = server->context ? gate_start(server, error) : NULL;
    if (!server->gate)
        return NULL;
    while (server->shard_count < count) {
        if (!add_shard(server, addresses, error))
            return NULL;
    }
    announce(server, addresses);
    for (int64_t index = 0; index < count; index++)
        server->shards[index].thread = g_thread_new("shard", shard_run, &server->shards[index]);
    return g_steal_pointer(&server);
}

bool server_wait(Server *server, GError **error)
{
    for (int64_t index = 0; index < server->shard_count; index++)
        g_clear_pointer(&server->shards[index].thread, g_thread_join);
    return !server->failure || error_set(error, ERROR_UNREACHABLE, PEER_FAILURE "%s", server->failure);
}

void server_free(Server *server)
{
    if (!server)
        return;
    server_fail(server, "the trainer on %s has ended, and its server with it", g_get_host_name());
    (void)server_wait(server, NULL);
    for (int64_t index = 0; index < server->shard_count; index++)
        shard_clear(&server->shards[index]);
    transport_close(server->context);
    g_clear_pointer(&server->gate, g_thread_join);
    g_free(server->failure);
    g_free(server->shards);
    g_free(server);
}
