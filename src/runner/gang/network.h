/* This node's IP addresses, and TCP connections between runners. Addresses are text, without brackets. */
#pragma once

#include <netinet/in.h>

#include "wire/buffer.h"

#define LOOPBACK_ADDRESS "127.0.0.1"

typedef struct Address {
    char text[INET6_ADDRSTRLEN];
} Address;

/* Adds each address at which other nodes may reach this one: first that of the default route, then IPv4. */
void network_list_addresses(Buffer *message, unsigned tag);
/* The name of the interface that has the address, which the caller frees; NULL if none has. */
char *network_interface_of(const char *address);
/* Text that is the same for all processes that share this one's ports. The caller frees it. */
char *network_identity(void);

/* Begins to connect, and returns the non-blocking socket; or -1, with errno set. */
int network_connect(const char *address, int64_t port);
/* The two ends of a connection. False if it stays on loopback, or is not IP. */
bool network_read_ends(int connection, Address *ret_near, Address *ret_far);
/* Has the kernel exchange heartbeats, and fail the connection after a minute without any. A runner that is
 * suspended, or waits for a slow disk, is thus not taken for lost. */
void network_keep_alive(int connection);
