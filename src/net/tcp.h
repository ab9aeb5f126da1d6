/* TCP sockets and their addresses. */
#pragma once

#include <netdb.h>

#include "base/error.h"

/* To be freed with freeaddrinfo(). Blocks, and its error is ERROR_UNREACHABLE. */
struct addrinfo *tcp_look_up(const char *host, int port, GError **error);
/* Both return a socket or -1, and block. The first takes HOST:PORT, with an IPv6 address in brackets. The
 * second's error is ERROR_UNREACHABLE. */
int tcp_listen(const char *address, GError **error);
int tcp_connect(const char *host, int port, GError **error);
/* Unless tcp_listen() is sure to take HOST:PORT as loopback. Blocks. */
bool tcp_is_exposed(const char *address);

/* Sends small writes at once, and fails a quiet connection within a minute of its peer's vanishing. */
void tcp_tune(int socket);

int tcp_port(int socket);
bool tcp_is_on_loopback(int socket);
/* An IPv4 peer of an IPv6 socket is written as IPv4. */
char *tcp_peer_address(int socket);
/* An IP address, with or without spaces around it, written that way; NULL if the text is none. */
char *tcp_address_normalise(const char *text);
/* For an address that is written that way. */
bool tcp_address_is_loopback(const char *address);
/* What one party is taken to control: an IPv4 address, or the /64 of an IPv6 one. */
char *tcp_address_party(const char *address);
