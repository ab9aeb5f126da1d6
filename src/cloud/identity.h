/* Who a team's user is on the clouds. */
#pragma once

#include <stdint.h>

typedef struct Identity {
    int64_t owner;
    char *name;    /* in Stoker */
    char *account; /* on Unix */
} Identity;
