#pragma once

#include "cloud/container/engine.h"

/* Pulls the job's image if the engine lacks it, telling of the progress. Goes on with the image's id, or else
 * finishes the call with an error. */
void docker_obtain_image(EngineCall *call, void (*next)(EngineCall *call, const char *id));
