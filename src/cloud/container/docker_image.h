/* Getting the image of a Docker or Podman container. */
#pragma once

#include "cloud/container/engine.h"

typedef struct Image {
    const char *id;
    bool is_in_podman;
} Image;

/* Pulls the job's image if the engine lacks it, telling of the progress. Goes on with it, or else
 * finishes the call with an error. */
void docker_obtain_image(EngineCall *call, void (*next)(EngineCall *call, Image image));
