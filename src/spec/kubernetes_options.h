/* The `kubernetes` section, which clouds and jobs both have, and what only a cloud says of its cluster. */
#pragma once

#include <stdint.h>

#include "base/json.h"
#include "spec/schema.h"

/* Each is NULL if unset. A job's maps and lists add to its cloud's. */
typedef struct KubernetesOptions {
    json_t *node_selector;
    json_t *labels;
    json_t *annotations;
    char **tolerations; /* each "KEY[=VALUE][:EFFECT]" */
    char **pull_secrets;
    char *service_account;
    char *priority_class;
    char *runtime_class;
    char *kueue_queue;
    char *volcano_queue;
} KubernetesOptions;

typedef struct KubernetesCluster {
    char *kubeconfig;
    char *context;
    char *namespace;
    char *storage; /* a claim */
    char *link_image;
    char *user; /* "UID" or "UID:GID" */
    char *domain;
    char *device_resources[2]; /* by DeviceKind */
    char *gpu_model_label;
    int64_t unschedulable_wait; /* milliseconds; 0 for no end */
    int64_t collect_wait;
} KubernetesCluster;

extern const Key kubernetes_option_keys[];
/* The field is a `char *`. */
extern const ValueType object_name_type; /* of a namespace, a claim or the like */
extern const ValueType user_ids_type;

bool object_name_is_valid(const char *name);
/* As in a pod's spec; NULL if the text is not one. */
json_t *toleration_parse(const char *text);
