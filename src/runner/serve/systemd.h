/* Living with systemd: getting a cgroup of our own from it, and knowing what it does at a logout. */
#pragma once

#include <stdbool.h>

typedef struct Logout {
    bool survives;
    const char *text; /* a short clause about a job */
} Logout;

/* Starts `serve` again in a delegated scope, and then does not return. It returns in that new process, and
 * where there is no scope to be had. */
void systemd_enter_scope(void);
/* What a logout does to the processes that this one starts. Call it once, after any move to a scope. */
Logout systemd_judge_logout(void);
