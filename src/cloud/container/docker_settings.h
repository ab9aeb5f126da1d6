/* What the Docker API is told of a task's container. Pure. */
#pragma once

#include "cloud/container/docker_image.h"

/* The body that creates it. Without a spec and an image, it is only good for cleaning up. */
json_t *docker_container_settings(const Placement *placement, const JobSpec *spec, Image image);
/* A limit on memory and swap together, as engines accept it. */
int64_t docker_memory_limit(int64_t bytes);
/* Takes those on memory and processor time out of such settings. */
void docker_drop_limits(json_t *settings);
