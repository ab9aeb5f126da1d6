/* The values of frameworks, and of the jobs that run in them. */
#pragma once

#include "spec/schema.h"

/* In a package, the folder that holds what the job uploads. */
#define UPLOAD_FOLDER ".stoker-upload"

/* What a node tells Ray that it has. */
typedef struct RayOptions {
    int64_t cpus;
    int64_t gpus;
    json_t *resources; /* names and numbers, or NULL */
    char **options;    /* more words for `ray start` */
} RayOptions;

extern const Key ray_option_keys[];

extern const ValueType framework_type_type;   /* the field is JobSpec's `type` */
extern const ValueType framework_choice_type; /* its `framework` */
extern const ValueType upload_type;           /* its `upload` */

/* Where the source of one of the pairs of `upload` lies in the package; to be freed. */
char *upload_path_in_package(char *const *upload, size_t index);
