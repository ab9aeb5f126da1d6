/* Brings the layers of the image that a container was made from into the repository of the new one. Only
 * those that the registry lacks are sent. */
#pragma once

#include "image/layer.h"
#include "image/stored_image.h"

/* From a registry, so the descriptors are the image's own. With `layer`, each is also read, and compared with
 * that. */
bool base_layers_copy(const StoredImage *base, Repository *target, Layer *layer, int64_t limit,
                      GError **error);
/* From the engine, which has the `image` with that config. Returns their descriptors. `neighbours` is an
 * array of repositories in which they may be. */
json_t *base_layers_export(const char *image, const json_t *config, Repository *target,
                           const json_t *neighbours, int64_t limit, GError **error);
