/* Finds TCP ports for a task's processes, and keeps others from them.
 *
 * A framework binds its port many seconds after its process starts, when the runner must have let go of it.
 * The kernel cannot hand it out meanwhile, because it lies outside the ephemeral range. Nor can another
 * runner take it, of any user: each port has a name among the abstract sockets, which is held for the task's
 * life. */
#pragma once

#include <stdint.h>

#include "runner/system/failure.h"
#include "wire/plan.h"

typedef struct Port {
    int number;
    int socket; /* bound to it; -1 once it is yielded */
    int name;
} Port;

/* All zeros is none. */
typedef struct Ports {
    Port held[PLAN_PORT_LIMIT];
    int count;
} Ports;

bool ports_take(Ports *ports, int64_t count, Failure *failure);
/* Lets the task's processes bind them. */
void ports_yield(Ports *ports);
void ports_clear(Ports *ports);
