/* What Podman's own API is told of a container with GPUs, which its Docker API cannot give: that passes over
 * a request for devices in silence, and in version 4 takes a CDI name for a path. Pure. */
#pragma once

#include "base/json.h"

#define PODMAN_CREATE_TARGET "/v4.0.0/libpod/containers/create"

/* Whether the result of docker_container_settings() asks for GPUs. */
bool podman_needs_own_settings(const json_t *settings);
/* The same container in Podman's terms. */
json_t *podman_container_settings(const json_t *settings, const char *name);
