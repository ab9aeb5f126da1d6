#include "server/systemd.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/files.h"

#define ADDRESS_VARIABLE "NOTIFY_SOCKET"
#define READY_MESSAGE "READY=1"

static struct sockaddr_un manager = {.sun_family = AF_UNIX};

void systemd_take_address(void)
{
    const char *address = g_getenv(ADDRESS_VARIABLE);
    g_strlcpy(manager.sun_path, address ? address : "", sizeof manager.sun_path);
    g_unsetenv(ADDRESS_VARIABLE);
}

void systemd_report_ready(void)
{
    size_t length = strlen(manager.sun_path);
    if (length == 0)
        return;
    if (manager.sun_path[0] == '@') /* an abstract name */
        manager.sun_path[0] = '\0';
    AUTO_CLOSE sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    (void)sendto(sender, READY_MESSAGE, strlen(READY_MESSAGE), 0, (struct sockaddr *)&manager,
                 (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}
