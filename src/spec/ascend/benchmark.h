/* From the arguments of Ascend's benchmark script start.sh to a job. */
#pragma once

#include "spec/ascend/settings.h"
#include "spec/job_spec.h"

typedef struct Benchmark {
    bool in_docker;
    bool is_here;     /* it will run on this machine, so data that is missing here is not mounted */
    const char *yaml; /* the three paths are absolute */
    const char *model;
    const char *train; /* NULL for the one above the model */
    AscendSettings *settings;
    const AscendLayout *layout;
} Benchmark;

/* Adds the model to a spec that may have a name, image, mounts, `setup`, timeout and the like already. */
bool benchmark_apply(const Benchmark *benchmark, JobSpec *spec, GError **error);
