#include "runner/system/sockets.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/time.h>
#include <sys/un.h>

#include "runner/system/files.h"

int connect_to_socket(const char *path, Failure *failure)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_CLOSE int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool fits = strlen(path) < sizeof address.sun_path;
    if (fits)
        memcpy(address.sun_path, path, strlen(path));
    if (fits && descriptor >= 0 && connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0)
        return descriptor_take(&descriptor);
    (void)fail(failure, fits ? errno : ENAMETOOLONG, "cannot connect to %s", path);
    return -1;
}

int connect_to_address(const void *address, socklen_t size, int seconds)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    AUTO_CLOSE int connection = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    struct timeval patience = {.tv_sec = seconds};
    (void)setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    (void)setsockopt(connection, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    (void)setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(connection, address, size) == 0)
        return descriptor_take(&connection);
    if (errno == EINPROGRESS)
        errno = ETIMEDOUT;
    return -1;
}
