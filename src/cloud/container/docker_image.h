/* Getting the image of a Docker or Podman container. */
#pragma once

#include "cloud/container/engine.h"

typedef struct Image {
    const char *id;
    bool is_in_podman;
} Image;

/* Another way to get an image that the engine could not pull. False if there is none for this one; else it
 * calls back from the loop. The reference lasts as long as the call. */
typedef bool (*ImageSupplier)(void *context, const EngineCall *call, const char *reference, DoneCallback done,
                              void *data);
/* For the whole process. */
void docker_set_image_supplier(ImageSupplier supply, void *context);

/* Pulls the job's image if the engine lacks it, telling of the progress. Goes on with it, or else
 * finishes the call with an error. */
void docker_obtain_image(EngineCall *call, void (*next)(EngineCall *call, Image image));
