#include "net/tcp.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>

#include "base/files.h"

enum {
    CONNECT_SECONDS = 8, /* for each address */
    QUIET_SECONDS = 20,
    PROBE_SECONDS = 10,
    PROBE_COUNT = 3,
    MAPPED_OFFSET = 12, /* of an IPv4 address within an IPv6 one */
    PARTY_BYTES = 8,
};

typedef struct addrinfo Addresses;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Addresses, freeaddrinfo)

typedef union SocketAddress {
    struct sockaddr any;
    struct sockaddr_in four;
    struct sockaddr_in6 six;
} SocketAddress;

static void set_option(int socket, int level, int name, int value)
{
    (void)setsockopt(socket, level, name, &value, sizeof value);
}

void tcp_tune(int socket)
{
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, QUIET_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, PROBE_COUNT);
}

Addresses *tcp_look_up(const char *host, int port, GError **error)
{
    g_autofree char *service = g_strdup_printf("%d", port);
    Addresses hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    Addresses *found = NULL;
    int code = getaddrinfo(host, service, &hints, &found);
    if (code != 0)
        error_set(error, ERROR_UNREACHABLE, "cannot find the host %s: %s", host, gai_strerror(code));
    return code == 0 ? found : NULL;
}

static Addresses *look_up_address(const char *address, GError **error)
{
    g_autofree char *url = g_strconcat("tcp://", address, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port < 0) {
        error_set(error, ERROR_INVALID, "write the address %s as HOST:PORT", address);
        return NULL;
    }
    return tcp_look_up(host, port, error);
}

int tcp_listen(const char *address, GError **error)
{
    g_autoptr(Addresses) found = look_up_address(address, error);
    if (!found)
        return -1;
    AUTO_CLOSE listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener >= 0)
        set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
    if (listener >= 0 && bind(listener, found->ai_addr, found->ai_addrlen) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return g_steal_fd(&listener);
    error_set_errno(error, errno, "listen on %s", address);
    return -1;
}

static void limit_sending(int socket, time_t seconds)
{
    (void)setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = seconds},
                     sizeof(struct timeval));
}

int tcp_connect(const char *host, int port, GError **error)
{
    g_autoptr(Addresses) found = tcp_look_up(host, port, error);
    int failure = 0;
    for (const Addresses *address = found; address; address = address->ai_next) {
        AUTO_CLOSE connection = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (connection >= 0)
            limit_sending(connection, CONNECT_SECONDS);
        if (connection >= 0 &&
            TEMP_FAILURE_RETRY(connect(connection, address->ai_addr, address->ai_addrlen)) == 0) {
            limit_sending(connection, 0);
            tcp_tune(connection);
            return g_steal_fd(&connection);
        }
        failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
    }
    if (found)
        error_set(error, ERROR_UNREACHABLE, "%s", g_strerror(failure));
    return -1;
}

static SocketAddress own_address(int socket)
{
    SocketAddress address = {.six = {0}};
    (void)getsockname(socket, &address.any, &(socklen_t){sizeof address});
    return address;
}

int tcp_port(int socket)
{
    SocketAddress address = own_address(socket);
    return ntohs(address.any.sa_family == AF_INET ? address.four.sin_port : address.six.sin6_port);
}

static char *format_address(int family, const void *bytes)
{
    char text[INET6_ADDRSTRLEN] = "";
    if (family == AF_INET6 && IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)bytes))
        (void)inet_ntop(AF_INET, (const char *)bytes + MAPPED_OFFSET, text, sizeof text);
    else
        (void)inet_ntop(family, bytes, text, sizeof text);
    return g_strdup(text);
}

static char *format_socket_address(const SocketAddress *address)
{
    return address->any.sa_family == AF_INET ? format_address(AF_INET, &address->four.sin_addr)
                                             : format_address(AF_INET6, &address->six.sin6_addr);
}

bool tcp_address_is_loopback(const char *address)
{
    return g_str_has_prefix(address, "127.") || g_str_equal(address, "::1");
}

bool tcp_is_on_loopback(int socket)
{
    SocketAddress address = own_address(socket);
    g_autofree char *text = format_socket_address(&address);
    return tcp_address_is_loopback(text);
}

bool tcp_is_exposed(const char *address)
{
    g_autoptr(Addresses) found = look_up_address(address, NULL);
    SocketAddress first = {.six = {0}};
    if (found)
        memcpy(&first, found->ai_addr, MIN(found->ai_addrlen, sizeof first));
    g_autofree char *text = format_socket_address(&first);
    return !tcp_address_is_loopback(text);
}

char *tcp_peer_address(int socket)
{
    SocketAddress address = {.six = {0}};
    (void)getpeername(socket, &address.any, &(socklen_t){sizeof address});
    return format_socket_address(&address);
}

char *tcp_address_normalise(const char *text)
{
    g_autofree char *bare = g_strstrip(g_strdup(text));
    int family = strchr(bare, ':') ? AF_INET6 : AF_INET;
    struct in6_addr bytes;
    return inet_pton(family, bare, &bytes) == 1 ? format_address(family, &bytes) : NULL;
}

char *tcp_address_party(const char *address)
{
    struct in6_addr bytes;
    if (inet_pton(AF_INET6, address, &bytes) != 1)
        return g_strdup(address);
    memset(bytes.s6_addr + PARTY_BYTES, 0, sizeof bytes.s6_addr - PARTY_BYTES);
    return format_address(AF_INET6, &bytes);
}
