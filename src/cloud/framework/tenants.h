/* The ways in which frameworks run their jobs, and the operations that these have in common. */
#pragma once

#include "cloud/cloud.h"

typedef struct TenantWay {
    CloudType type; /* named as the framework's type */
    /* Its jobs all start on its first node, with nothing reserved: it hands out the nodes' resources itself.
     */
    bool schedules_itself;
} TenantWay;

extern const TenantWay mpi_way;
extern const TenantWay ray_way;

/* A CloudType's operations. */
void node_open_link(Site *site, Lifetime *lifetime, SiteOpened opened);
bool tenant_check(Cloud *cloud, const RoleList *roles, const char *group, GError **error);
void tenant_observe(const Placement *placement, Lifetime *lifetime, ObserveCallback gone, void *data);
void tenant_signal(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);
void tenant_release(const Placement *placement, Lifetime *lifetime, DoneCallback done, void *data);

/* The node on which the task is to start. If the framework has ended, it reports that end and gives NULL. */
Site *tenant_node_for_start(const Placement *placement);

#define TENANT_OPERATIONS \
    .runs_on_sites = true, .open_link = node_open_link, .observe = tenant_observe, .signal = tenant_signal
