/* Who is at the other end of a TCP connection within this machine. */
#pragma once

#include <stdbool.h>

/* For an accepted IPv4 connection. Root counts too, since it could pass for anyone. False also if that cannot
 * be learned. It blocks. */
bool peer_is_this_user(int connection);
