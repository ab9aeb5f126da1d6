#include "runner/gang/ports.h"

#include <errno.h>
#include <netinet/in.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "runner/system/files.h"
#include "runner/system/loop.h"

typedef struct Range {
    int first;
    int last;
} Range;

/* Above Ray's workers, and below PyTorch's defaults and Kubernetes' node ports. */
static const Range usual_ports = {20000, 29399};
static const Range high_ports = {32768, 65535};
static const Range no_ports = {0, 0};

static Range ephemeral_ports(void)
{
    AUTO_BUFFER contents = {0};
    if (!read_file("/proc/sys/net/ipv4/ip_local_port_range", 64, &contents, NULL))
        return high_ports;
    char *rest = NULL;
    int first = (int)strtol(buffer_text(&contents), &rest, 10);
    return (Range){first, (int)strtol(rest, NULL, 10)};
}

static int bound_socket(const void *address, socklen_t size)
{
    AUTO_CLOSE int bound =
        socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bound < 0)
        return -1;
    (void)setsockopt(bound, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    return bind(bound, address, size) == 0 ? descriptor_take(&bound) : -1;
}

static int take_name(int number)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "stoker-port-%d", number);
    return bound_socket(&address, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length));
}

/* Without SO_REUSEADDR, so a port that old connections linger on is refused: the framework may not set it. */
static int take_number(int number)
{
    struct sockaddr_in6 both = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)number)};
    struct sockaddr_in old = {.sin_family = AF_INET, .sin_port = both.sin6_port};
    int bound = bound_socket(&both, sizeof both);
    return bound >= 0 || errno == EADDRINUSE ? bound : bound_socket(&old, sizeof old);
}

/* A port that somebody has is no failure. */
static bool try_port(Ports *ports, int number)
{
    AUTO_CLOSE int name = take_name(number);
    int bound = name < 0 ? -1 : take_number(number);
    if (bound >= 0)
        ports->held[ports->count++] = (Port){number, bound, descriptor_take(&name)};
    return bound >= 0 || errno == EADDRINUSE || errno == EACCES;
}

/* Each runner begins somewhere else, so that it seldom meets a port that is taken. */
static bool take_from(Ports *ports, int64_t count, Range range, Range avoided)
{
    int size = range.last - range.first + 1;
    int start = (int)(monotonic_time() % size);
    for (int offset = 0; offset < size && ports->count < count; offset++) {
        int number = range.first + (start + offset) % size;
        if ((number < avoided.first || number > avoided.last) && !try_port(ports, number))
            return false;
    }
    return true;
}

bool ports_take(Ports *ports, int64_t count, Failure *failure)
{
    if (count <= 0)
        return true;
    if (count > PLAN_PORT_LIMIT)
        return fail(failure, 0, "a task can have at most %d ports", PLAN_PORT_LIMIT);
    descriptors_raise_limit();
    Range ephemeral = ephemeral_ports();
    /* The last is for a node on which every port is ephemeral. */
    if (!take_from(ports, count, usual_ports, ephemeral) || !take_from(ports, count, high_ports, ephemeral) ||
        !take_from(ports, count, usual_ports, no_ports))
        return fail(failure, errno, "cannot reserve a TCP port");
    return ports->count == count || fail(failure, 0, "this machine has too few free TCP ports");
}

void ports_yield(Ports *ports)
{
    for (int index = 0; index < ports->count; index++)
        descriptor_clear(&ports->held[index].socket);
}

void ports_clear(Ports *ports)
{
    ports_yield(ports);
    while (ports->count > 0)
        descriptor_clear(&ports->held[--ports->count].name);
}
