/* The servers that --pservers names. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct Address {
    char *host; /* as it was written */
    char *numeric;
    int64_t port;
} Address;

/* Of Address, from "HOST,HOST:PORT,[IPV6]:PORT". It looks the names up, and prefers IPv4. */
GArray *addresses_find(const char *list, int64_t usual_port, GError **error);
