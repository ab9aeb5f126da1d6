/* What is wrong with one thing that a command names. A false refusal is worse than a miss, so only what must
 * fail is certain. */
#pragma once

#include "cli/checks/command_reader.h"
#include "cli/checks/job_files.h"
#include "spec/job_spec.h"

/* Where one role's command runs. */
typedef struct Scene {
    JobFiles files;
    const JobSpec *spec;
    const char *cloud;
    bool is_remote;
    bool has_image;
    bool may_extend_path; /* its PATH may have folders that are not seen from here */
} Scene;

typedef struct Doubt {
    char *text; /* the cause and the fix, to be freed; NULL if all is well, or may be */
    bool is_certain;
} Doubt;

Doubt doubt_of(const Scene *scene, const Mention *mention);
