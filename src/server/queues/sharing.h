/* The users' shares and all quotas, as the clouds' queues borrow them, and the record of what was used. */
#pragma once

#include "job/event.h"
#include "queue/terms.h"
#include "server/context.h"

/* Begins to read what is stored, nodes too (server/queues/node_notes.h). The store answers in order, so all
 * is in place before any later read returns. */
Sharing *sharing_new(Server *server);
/* Once the clouds have been freed. */
void sharing_free(Sharing *sharing);

FairShare *sharing_share(Sharing *sharing, int64_t owner);
/* NULL where there is no limit. `queue` may be NULL. */
Quota *sharing_quota(Sharing *sharing, QuotaScope scope, int64_t owner, const QueueConfig *queue);

/* For a job that has not ended. */
Terms sharing_terms(Sharing *sharing, const Job *job);
/* To be called before the event is folded in. What it stores shares the event's commit. */
void sharing_note_event(Sharing *sharing, const Job *job, const JobEvent *event);

/* What a task reserves. */
Resources role_amount(const Role *role);
/* Since when a task that has started counts as use. Its own word for that is not trusted far. */
int64_t task_counts_from(const Job *job, const Task *task, int64_t now);
