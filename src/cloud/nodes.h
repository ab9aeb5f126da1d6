/* A cloud's nodes, each as the API's object (docs/queues.md), less what only the server knows. */
#pragma once

#include "cloud/cloud.h"

/* For a cloud that has just been probed (cloud/probe.h). May call back at once. */
void cloud_list_nodes(Cloud *cloud, Lifetime *lifetime, NodesCallback done, void *data);
/* The node that a task of an attempt under way is on, to be freed; NULL if that is not known yet. */
char *cloud_node_of(Cloud *cloud, const Job *job, const Task *task);

/* Whether a scheduler could know a node by it. Such a name is safe in any list or manifest. */
bool node_name_is_valid(const char *name);
/* Its state is "up", "drained" or "down". A free amount below 0 is one that the cloud does not tell. */
json_t *node_new(const char *name, const char *state, int64_t millicores, int64_t free_millicores);
/* Adds nothing for a count of 0. `model` may be NULL. */
void node_add_devices(json_t *node, DeviceKind kind, const char *model, int64_t count, int64_t free);
/* Sets `driver` and `cuda`, each to null unless it looks like a version. */
void node_set_versions(json_t *node, const char *driver, const char *cuda);
