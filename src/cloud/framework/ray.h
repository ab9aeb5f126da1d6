/* What only a Ray framework has. */
#pragma once

#include "cloud/cloud.h"

typedef void (*PortCallback)(void *data, int64_t port, const GError *error);

/* The port on the head's loopback at which the dashboard and the Jobs API are. The cloud must be open. */
void ray_find_dashboard(Cloud *cloud, Lifetime *lifetime, PortCallback done, void *data);
