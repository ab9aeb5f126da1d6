/* The configuration's section `images`, and the short names that images have. */
#pragma once

#include "spec/schema.h"

#define PLAIN_HTTP_SCHEME "http://"

typedef struct ImageConfig {
    char *registry;        /* HOST[:PORT][/PREFIX], after PLAIN_HTTP_SCHEME if it has no TLS; or NULL */
    int64_t max_size;      /* or SPEC_UNSET */
    json_t *public_images; /* `public`: {image, description} by short name; or NULL */
} ImageConfig;

extern const Key image_config_keys[];

/* The registry without a scheme, as references begin; or NULL. */
const char *image_config_prefix(const ImageConfig *config);
int64_t image_config_max_size(const ImageConfig *config);

/* NAME or NAME:TAG, as it is kept: without ":latest". NULL with ERROR_INVALID. */
char *image_short_name(const char *text, GError **error);
