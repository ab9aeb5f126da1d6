/* From a job to the plan (wire/plan.h) that its runner follows. Pure. */
#pragma once

#include "spec/config.h"
#include "spec/inventory.h"
#include "spec/roles.h"
#include "wire/buffer.h"

/* Paths are absolute, on the node. */
typedef struct PlanInput {
    const JobSpec *spec; /* of the task's role */
    const RoleList *roles;
    int64_t rank;
    const char *meeting_file; /* needed only if the job has several tasks */
    bool is_local;            /* all of them share one network stack */
    const CloudConfig *cloud;
    int64_t job_id;
    const char *job_name;
    int64_t attempt;
    const char *token;
    int64_t timeout; /* the job's present one, or 0 */
    int64_t log_limit;
    int64_t longest_timeout; /* to which a notebook may be extended, or 0 */
    const char *scheduler;   /* the cloud's, if the task runs on another machine than the link leads to */

    const char *secret;
    int64_t millicores; /* what the task has reserved, or 0 */
    int64_t memory;
    bool is_paired;             /* as in job/job.h */
    const char *framework_type; /* of the framework that it runs in, or NULL */
    bool is_in_container;       /* of that framework */

    const Inventory *inventory; /* of its machine, or NULL */
    const char *device_model;   /* of the devices that the queue chose */
    DeviceSet seat;             /* their ids */

    char *const *secrets; /* "VARIABLE=value" for each of the spec's */

    const char *const *inherited; /* the submitter's "NAME=value" entries; NULL for the runner's own */
    int64_t umask;                /* or SPEC_UNSET */
    int64_t open_files;           /* or SPEC_UNSET */
    int64_t neighbours;           /* see PLAN_NEIGHBOURS */

    const char *folder; /* the job's two, as in job/job.h */
    const char *files;
    const char *task_folder;
    const char *workdir; /* with a package, where its copy goes */
    const char *output;
    const char *input;     /* or NULL */
    const char *user_home; /* as the task sees it, like the next; NULL if there is none */
    const char *gdata;
    Bytes staging; /* as PLAN_STAGING */
    const char *scratch_parent;
    const char *package; /* a manifest's hash, or NULL */
    const char *blobs;
    const char *python_layer;
    const char *python_cache;
} PlanInput;

void plan_build(const PlanInput *input, Buffer *plan);
/* If so, that plan leaves the installation to another, which must have run before. */
bool plan_needs_preparation(const PlanInput *input);
void plan_build_preparation(const PlanInput *input, Buffer *plan);
/* For a dry run: the plan of a role's first task, as the API's Plan. Build it without the inherited
 * variables, which are never shown. */
json_t *plan_describe(Bytes plan, const RoleSpec *role);
