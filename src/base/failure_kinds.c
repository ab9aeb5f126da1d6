#include "base/failure_kinds.h"

#include <stddef.h>

const char *const failure_causes[] = {
    "exit", "signal", "start", "setup", "out-of-memory", "timeout", "hang", "node-lost", "preempted", NULL,
};

const char *const failure_categories[] = {
    "code",          "import",    "missing-file", "host-memory",      "gpu-memory",
    "shared-memory", "disk-full", "gpu-fault",    "gpu-architecture", "network",
    "hang",          "timeout",   "preempted",    "node-lost",        "setup",
    "unknown",       NULL,
};
