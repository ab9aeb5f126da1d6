/* An image as a registry has it. */
#pragma once

#include "image/repository.h"

enum {
    IMAGE_LAYER_LIMIT = 127, /* that of the overlay file system, as engines use it */
};

typedef struct StoredImage {
    Repository *repository;
    Buffer config_text;
    json_t *config;
    json_t *layers; /* descriptors with valid digests and OCI's types, one for each of the config's */
} StoredImage;

/* From a list of images for several processors it takes that for `machine`, as `uname -m` or Go names it. */
StoredImage *stored_image_read(const json_t *place, const char *machine, GError **error);
void stored_image_free(StoredImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredImage, stored_image_free)

/* The digests of the layers as plain archives; NULL unless all are valid and within the limit. */
json_t *config_layers(const json_t *config);
