/* The configuration's queues, and how users share what there is (docs/queues.md). Strings are NULL and
 * numbers SPEC_UNSET where the file gives none, except that a priority is 0. */
#pragma once

#include "spec/job_spec.h"

typedef struct QuotaConfig {
    int64_t gpus;
    int64_t npus;
    int64_t millicores;
    int64_t memory;
    int64_t jobs;
} QuotaConfig;

typedef struct QueueConfig {
    char *name;
    char *description;
    char *cloud; /* NAME[:PARTITION]; never NULL */
    char *gpu;   /* a model */
    int64_t max_time;
    int64_t max_grace; /* always set */
    char **users;
    json_t *presets; /* each name with the keys of a job's `resources` */
    char *default_preset;
    int64_t priority; /* added to that of each job */
    int64_t max_priority;
    int64_t preemptible; /* 0 or 1 */
    QuotaConfig quota;
    QuotaConfig user_quota;
} QueueConfig;

typedef struct UserTerms {
    char *name;
    int64_t weight;
    QuotaConfig quota;
} UserTerms;

typedef struct SchedulingConfig {
    GPtrArray *queues; /* of QueueConfig, in the file's order; NULL without any */
    char *default_queue;
    int64_t half_life;
    int64_t max_priority; /* outside queues */
    QuotaConfig user_quota;
    GPtrArray *users; /* of UserTerms, or NULL */
} SchedulingConfig;

extern const ValueType queues_type;
/* The section `scheduling`, which has all members but the first two. */
extern const Key scheduling_keys[];

void scheduling_config_clear(SchedulingConfig *config);
/* Checks the names by which they refer to one another. `clouds` are of CloudConfig. */
bool scheduling_config_check(const SchedulingConfig *config, const GPtrArray *clouds,
                             const Document *document, GError **error);
/* NULL if there is none, as for a `name` of NULL. */
const QueueConfig *scheduling_config_queue(const SchedulingConfig *config, const char *name);
/* With the defaults, and without a name. */
UserTerms scheduling_config_user(const SchedulingConfig *config, const char *name);

char *queue_config_cloud_name(const QueueConfig *queue);
/* Its partition, or NULL. */
const char *queue_config_group(const QueueConfig *queue);
/* Gives the job the amounts of its preset that it has not set itself. One that names no preset and sets no
 * amounts gets the default preset. */
bool queue_config_apply_preset(const QueueConfig *queue, JobSpec *spec, GError **error);
