/* A port of this machine that leads to one of a running job. */
#pragma once

#include "cli/jobs.h"

typedef struct Ports {
    guint64 local; /* 0 for any */
    guint64 remote;
} Ports;

/* Says which ports they are, once the local one is open. */
typedef void (*PortsAnnouncer)(const Call *call, const json_t *job, Ports ports);

/* Goes on until the job ends. The task is that of the call's --task. */
bool forwarding_run(Call *call, json_t *job, Ports ports, PortsAnnouncer announce, GError **error);
