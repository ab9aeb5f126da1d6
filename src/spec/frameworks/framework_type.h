/* A framework is a job with a `type` and no command, which holds its nodes for other jobs, its tenants. Here
 * is what each type puts into plans; cloud/framework has how tenants are started. Pure. */
#pragma once

#include "spec/launchers/launcher.h"

typedef struct FrameworkType {
    const char *name;
    const Launcher *launcher; /* for the framework's own tasks */
    /* Optional: adds to the plan of a tenant. */
    void (*add_to_tenant)(const PlanInput *input, Buffer *plan);
    /* Its tenants install nothing, since their work runs in the framework's own Python. */
    bool keeps_environment;
} FrameworkType;

extern const FrameworkType ray_framework_type;

/* In the task folder of each Ray node: the program src/spec/frameworks/ray_node.py. */
#define RAY_NODE_FILE "ray_node.py"

/* NULL if there is none of that name. */
const FrameworkType *framework_type_find(const char *name);

/* For a role's flat spec, of any job: refuses keys that do not go with `type`, or that need it. */
bool framework_keys_check(const JobSpec *spec, GError **error);
/* Refuses what a framework that is launched for one job cannot have. */
bool own_framework_check(const JobSpec *spec, GError **error);

/* Adds what a framework's task or a tenant needs; nothing for any other job. */
void framework_add_to_plan(const PlanInput *input, Buffer *plan);
/* The part of that which a notebook has too. */
void idleness_add_to_plan(const PlanInput *input, Buffer *plan);

/* The name by which Ray knows a job; to be freed. */
char *ray_submission_id(int64_t job_id, const char *job_name);
