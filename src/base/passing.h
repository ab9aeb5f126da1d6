/* Handing a descriptor to another process, with a few bytes, over a unix socket. Both set errno. */
#pragma once

#include "wire/buffer.h"

enum {
    PASSED_SIZE_LIMIT = 16 * 1024,
};

/* There must be at least one byte. */
bool descriptor_pass(int socket, int descriptor, Bytes bytes);
/* Appends what one read gives, and returns the descriptor that came with it, or -1. */
int descriptor_receive(int socket, Buffer *bytes);
