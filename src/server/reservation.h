/* What the tasks of a new job reserve, and whether its cloud could ever give them that. */
#pragma once

#include "cloud/cloud.h"

/* Adds `roles` to the fields of the job's first event, which must hold any pools that its tasks are tied to.
 */
bool reservation_add_roles(const Cloud *cloud, const QueueConfig *queue, const RoleList *roles,
                           json_t *fields, GError **error);
/* Refuses a job that could not start even if nothing else ran, as far as that is known yet. */
bool reservation_check_fit(const Cloud *cloud, const Job *job, GError **error);
