/* Which queue a job goes to, and what that allows it. */
#pragma once

#include "server/call.h"
#include "server/submit_request.h"

bool queue_is_open_to(const QueueConfig *queue, const User *user);
/* The one for a job that names neither a queue nor a GPU model; or NULL. */
const QueueConfig *queue_choice_default(const Call *call);

/* Sets the submission's `queue`, unless it is to run outside queues, and applies its preset. */
bool queue_choice_make(const Call *call, SubmitRequest *submission, GError **error);
/* For a job that runs in a framework, which is in the queue of that name, or with NULL in none. */
bool queue_choice_follow(const Call *call, JobSpec *spec, const char *framework_queue, GError **error);

/* Checks the job against its queue, and adds to its first fields what follows from that. */
bool queue_choice_add_terms(const Call *call, const SubmitRequest *submission, const RoleList *roles,
                            json_t *fields, GError **error);
/* Refuses a job, with its roles among its fields, that is larger than one of its quotas. */
bool queue_choice_check_quotas(const Call *call, const json_t *fields, GError **error);
/* `changes` are those of EVENT_UPDATED. */
bool queue_choice_check_update(const Call *call, const Job *job, const json_t *changes, GError **error);
/* The model of devices that a role's tasks get there; or NULL for any. `queue` may be NULL. */
const char *queue_device_model(const QueueConfig *queue, const JobSpec *spec);
