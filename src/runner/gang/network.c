#include "runner/gang/network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "runner/system/files.h"
#include "runner/system/process.h"
#include "wire/message.h"

#define AUTO_INTERFACES __attribute__((cleanup(interfaces_clear))) struct ifaddrs *

enum {
    ROUTES_SIZE_LIMIT = 1024 * 1024,
    ADDRESS_LIMIT = 32,
    HEARTBEAT_SECONDS = 5,
    SILENCE_MILLISECONDS = 60 * 1000,
};

typedef enum Preference {
    PREFER_DEFAULT_ROUTE,
    PREFER_IPV4,
    PREFER_IPV6,
    PREFER_NEVER,
} Preference;

typedef union SocketAddress {
    struct sockaddr any;
    struct sockaddr_in old;
    struct sockaddr_in6 new;
} SocketAddress;

static void interfaces_clear(struct ifaddrs **interfaces)
{
    if (*interfaces)
        freeifaddrs(*interfaces);
}

/* False for another family than IP. An IPv4 address in IPv6's clothes comes out as IPv4. */
static bool format_address(const void *raw, Address *ret_address)
{
    const struct sockaddr *any = raw;
    const struct sockaddr_in *old = raw;
    const struct sockaddr_in6 *new = raw;
    char *text = ret_address->text;
    if (any && any->sa_family == AF_INET)
        return inet_ntop(AF_INET, &old->sin_addr, text, sizeof ret_address->text);
    if (!any || any->sa_family != AF_INET6)
        return false;
    if (IN6_IS_ADDR_V4MAPPED(&new->sin6_addr))
        return inet_ntop(AF_INET, &new->sin6_addr.s6_addr[12], text, sizeof ret_address->text);
    return inet_ntop(AF_INET6, &new->sin6_addr, text, sizeof ret_address->text);
}

static bool has_default_route(const Buffer *routes, const char *interface)
{
    AUTO_FREE char *line_start = text_format("\n%s\t00000000\t", interface);
    return strstr(buffer_text(routes), line_start);
}

static Preference preference_of(const struct ifaddrs *interface, const Buffer *routes)
{
    const struct sockaddr *address = interface->ifa_addr;
    if (!address || !(interface->ifa_flags & IFF_UP) || interface->ifa_flags & IFF_LOOPBACK)
        return PREFER_NEVER;
    if (address->sa_family == AF_INET)
        return has_default_route(routes, interface->ifa_name) ? PREFER_DEFAULT_ROUTE : PREFER_IPV4;
    const struct sockaddr_in6 *new = (const void *)address;
    return address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&new->sin6_addr) ? PREFER_IPV6
                                                                                     : PREFER_NEVER;
}

void network_list_addresses(Buffer *message, unsigned tag)
{
    AUTO_INTERFACES interfaces = NULL;
    AUTO_BUFFER routes = {0};
    (void)getifaddrs(&interfaces);
    (void)read_file("/proc/net/route", ROUTES_SIZE_LIMIT, &routes, NULL);
    int count = 0;
    for (Preference preference = 0; preference < PREFER_NEVER; preference++) {
        for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
            Address address;
            if (preference_of(interface, &routes) == preference &&
                format_address(interface->ifa_addr, &address) && count++ < ADDRESS_LIMIT)
                message_add_text(message, tag, address.text);
        }
    }
}

char *network_interface_of(const char *address)
{
    AUTO_INTERFACES interfaces = NULL;
    (void)getifaddrs(&interfaces);
    for (const struct ifaddrs *interface = interfaces; interface; interface = interface->ifa_next) {
        Address own;
        if (format_address(interface->ifa_addr, &own) && strcmp(own.text, address) == 0)
            return text_format("%s", interface->ifa_name);
    }
    return NULL;
}

char *network_identity(void)
{
    struct stat namespace = {0};
    (void)stat("/proc/self/ns/net", &namespace);
    return text_format("%s %llu", *boot_id() ? boot_id() : host_name(), (unsigned long long)namespace.st_ino);
}

int network_connect(const char *address, int64_t port)
{
    SocketAddress target = {.new = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    if (inet_pton(AF_INET, address, &target.old.sin_addr) == 1) {
        target.old.sin_family = AF_INET;
    } else if (inet_pton(AF_INET6, address, &target.new.sin6_addr) != 1) {
        errno = EINVAL;
        return -1;
    }
    AUTO_CLOSE int connection = socket(target.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connection < 0 || (connect(connection, &target.any, sizeof target) != 0 && errno != EINPROGRESS))
        return -1;
    (void)setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return descriptor_take(&connection);
}

bool network_read_ends(int connection, Address *ret_near, Address *ret_far)
{
    SocketAddress near = {0};
    SocketAddress far = {0};
    return getsockname(connection, &near.any, &(socklen_t){sizeof near}) == 0 &&
           getpeername(connection, &far.any, &(socklen_t){sizeof far}) == 0 &&
           format_address(&near, ret_near) && format_address(&far, ret_far) &&
           strcmp(ret_near->text, LOOPBACK_ADDRESS) != 0;
}

void network_keep_alive(int connection)
{
    (void)setsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    (void)setsockopt(connection, IPPROTO_TCP, TCP_KEEPIDLE, &(int){HEARTBEAT_SECONDS}, sizeof(int));
    (void)setsockopt(connection, IPPROTO_TCP, TCP_KEEPINTVL, &(int){HEARTBEAT_SECONDS}, sizeof(int));
    (void)setsockopt(connection, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SILENCE_MILLISECONDS}, sizeof(int));
}
