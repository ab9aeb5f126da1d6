/* What can happen to a job, and the one function by which that changes its state. */
#pragma once

#include "job/job.h"
#include "wire/buffer.h"

/* Beside each is what its data holds. One that is about a task has its rank as `task`, and if it comes from
 * that task's records also `record_offset`. */
typedef enum JobEventType {
    EVENT_SUBMITTED,      /* the job's first fields, named as in Job */
    EVENT_DISPATCHED,     /* attempt, secret, and tasks, with fields named as in Task */
    EVENT_ACCEPTED,       /* by the cloud's scheduler: text, scheduler_id, group */
    EVENT_WAITING,        /* text, has_early_log */
    EVENT_CLAIMED,        /* pid */
    EVENT_STEP,           /* text */
    EVENT_RUNNING,        /* pid, cpu_method, memory_method, logout */
    EVENT_NOTICE,         /* text */
    EVENT_STOPPING,       /* text */
    EVENT_ENDED,          /* see job/diagnosis.h; nothing of the task is left */
    EVENT_STOP_REQUESTED, /* now, stop_reason */
    EVENT_PREEMPTED,
    EVENT_GIVEN_UP,         /* as EVENT_ENDED, for all tasks of a job that is still queued */
    EVENT_UPDATED,          /* timeout or priority, or both */
    EVENT_DELETE_REQUESTED, /* outputs */
    EVENT_UPLOAD_REQUESTED, /* outputs, an address */
    EVENT_UPLOADING,
    EVENT_UPLOAD_DELAYED,   /* the last line of server/chore.h */
    EVENT_UPLOAD_ENDED,     /* likewise */
    EVENT_UPLOAD_CANCELLED, /* of a trial, by the deletion of its sweep */
    EVENT_PRECEDED,         /* by a job that it follows: id, and files as job_locate_files() gives them */
    EVENT_RELEASED,         /* from its hold */
    EVENT_TRIALS_MADE,      /* count */
    EVENT_TRIAL_ENDED,      /* see job/tally.h */
    EVENT_SWEEP_ENDED,
    EVENT_MARKED,               /* of a trial: marks */
    EVENT_SCORED,               /* likewise, and score, once it has ended */
    EVENT_NOTIFICATION_DELAYED, /* the last line of server/chore.h */
    EVENT_NOTIFIED,             /* likewise */
    EVENT_RESTORED,             /* from a backup */
    EVENT_TYPE_COUNT,
} JobEventType;

typedef struct JobEvent {
    JobEventType type;
    int64_t time;
    json_t *data;
} JobEvent;

/* The one task that the event is about, or NULL. */
Task *job_event_task(const Job *job, const JobEvent *event);

/* Folds the event into the job, and returns a sentence about it for people, to be freed. */
char *job_apply(Job *job, const JobEvent *event);
/* The event that was last applied, with its sentence, as it is stored. */
json_t *job_event_to_json(const Job *job, const JobEvent *event, const char *sentence);

/* The event that a task's record amounts to, with new `data`; false for a kind that this version does not
 * know. Records are not trusted: text is cut and made printable. */
bool job_event_from_record(Bytes record, JobEvent *ret_event);
