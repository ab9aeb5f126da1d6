/* The values that describe a container: its image, its mounts and its engine. */
#pragma once

#include "spec/schema.h"

/* A mount's source in Kubernetes: "claim=NAME" or "claim=NAME/FOLDER". */
#define CLAIM_SOURCE_PREFIX "claim="

enum {
    MOUNT_COUNT_LIMIT = 100,
};

/* A file or folder of the host, as it appears in a container. Paths are absolute; in a spec the source may
 * begin with "~/", or be a claim. */
typedef struct Mount {
    char *source;
    char *target;
    bool read_only;
} Mount;

extern const ValueType image_type;  /* the field is a `char *`: a reference or a path */
extern const ValueType engine_type; /* a `char *` */
extern const ValueType mounts_type; /* a `GPtrArray *` of Mount; a mount replaces one with its target */

Mount *mount_new(const char *source, const char *target, bool read_only);
void mount_free(void *mount);
/* Whether the path is one of their targets, or lies within one. `mounts` may be NULL. */
bool mounts_cover(const GPtrArray *mounts, const char *path);

/* Whether the image is a file or a folder, which only Apptainer runs, and not a name in a registry. */
bool image_is_path(const char *image);
