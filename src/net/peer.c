#include "net/peer.h"

#include <glib.h>
#include <netinet/in.h>
#include <stdio.h>
#include <unistd.h>

/* The columns of /proc/net/tcp. */
enum {
    COLUMN_LOCAL = 1,
    COLUMN_REMOTE = 2,
    COLUMN_USER = 7,
    COLUMN_INODE = 9,
    COLUMN_COUNT,
};

/* As the kernel lists it; an IPv6 socket has it as a mapped address. */
static char *format_address(const struct sockaddr_in *address, bool mapped)
{
    g_autofree char *prefix = mapped ? g_strdup_printf("%016X%08X", 0, htonl(0xffff)) : g_strdup("");
    return g_strdup_printf("%s%08X:%04X", prefix, address->sin_addr.s_addr, ntohs(address->sin_port));
}

static bool line_is_ours(char *line, const char *local, const char *remote)
{
    const char *columns[COLUMN_COUNT];
    char *rest = NULL;
    for (size_t index = 0; index < COLUMN_COUNT; index++) {
        columns[index] = strtok_r(index == 0 ? line : NULL, " ", &rest);
        if (!columns[index])
            return false;
    }
    guint64 user = g_ascii_strtoull(columns[COLUMN_USER], NULL, 10);
    /* A socket that was closed has no inode, and may be listed as root's whoever made it. */
    return g_str_equal(columns[COLUMN_LOCAL], local) && g_str_equal(columns[COLUMN_REMOTE], remote) &&
           (user == geteuid() || user == 0) && !g_str_equal(columns[COLUMN_INODE], "0");
}

static bool is_listed(const struct sockaddr_in *peer, const struct sockaddr_in *own, bool mapped)
{
    FILE *table = fopen(mapped ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
    if (!table)
        return false;
    g_autofree char *local = format_address(peer, mapped);
    g_autofree char *remote = format_address(own, mapped);
    bool found = false;
    for (char line[512]; !found && fgets(line, sizeof line, table);)
        found = line_is_ours(line, local, remote);
    (void)fclose(table);
    return found;
}

bool peer_is_this_user(int connection)
{
    enum {
        /* The table is read in pieces, and a line can be missed when others come and go meanwhile. */
        READINGS = 3,
    };
    struct sockaddr_in own = {0};
    struct sockaddr_in peer = {0};
    if (getsockname(connection, (struct sockaddr *)&own, &(socklen_t){sizeof own}) < 0 ||
        getpeername(connection, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) < 0)
        return false;
    for (int reading = 0; reading < READINGS; reading++) {
        if (is_listed(&peer, &own, false) || is_listed(&peer, &own, true))
            return true;
    }
    return false;
}
