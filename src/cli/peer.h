/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <stdbool.h>

/* For an accepted IPv4 connection. False also if that cannot be learned. */
bool peer_is_this_user(int connection);
