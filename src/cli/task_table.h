/* A gang's roles and tasks, as `show` prints them. */
#pragma once

#include "base/json.h"

/* "2 of A100", "0.5"; NULL for none. `key` is "gpus" or "npus", of a job or a role. */
char *describe_devices(const json_t *object, const char *key);
/* "0,1" of a task; NULL for none. */
char *describe_device_ids(const json_t *task);

void print_roles(const json_t *job);
void print_tasks(const json_t *job);
/* After an empty line, if `earlier_attempts` has any. */
void print_earlier_attempts(const json_t *job);
