/* The jobs that server/jobs.c has in memory. Only it and the files that help it drive them know these. */
#pragma once

#include "server/attempt.h"
#include "server/backlog.h"
#include "server/chore.h"
#include "server/job_index.h"
#include "server/jobs.h"

struct Jobs {
    Server *server;
    Watches *watches;
    DoneCallback loaded; /* until the start-up is over */
    void *loaded_data;

    /* What a failed commit discards. */
    Lifetime *era;
    bool ready;
    GHashTable *live;  /* of LiveJob, by id */
    GQueue frameworks; /* those of them that have an allocation */
    Backlog *backlog;  /* those that are dormant, and so not among these */
    JobIndex *index;
    int64_t last_id;
    unsigned catching_up; /* recovered attempts whose news is still to come */
};

/* What a job's state calls for (server/duty.h). */
typedef enum Duty {
    DUTY_NONE,
    DUTY_HOLD,
    DUTY_ATTEMPT,
    DUTY_SWEEP,
    DUTY_UPLOAD,
    DUTY_REPORT, /* to its sweep */
    DUTY_NOTIFICATION,
    DUTY_REMOVAL,
} Duty;

/* What a trial counts as in its sweep. */
typedef enum TrialPhase {
    TRIAL_ENDED,
    TRIAL_QUEUED,
    TRIAL_UNDER_WAY,
    TRIAL_PHASE_COUNT,
} TrialPhase;

typedef struct Saving Saving; /* server/saving.h */

typedef struct LiveJob {
    Jobs *jobs;
    Job *job;
    Cloud *cloud;     /* NULL if it has left the configuration */
    unsigned unsaved; /* events not yet on disk */
    Saving *saving;   /* those of them that the store has not begun on */
    bool holds_name;
    Lifetime *action; /* of the duty under way, if any */
    Duty duty;
    Attempt *attempt;
    Chore *chore;
    struct Sweep *sweep;
    GQueue trials;                    /* of a sweep: the ids of those that have yet to report */
    int trials_in[TRIAL_PHASE_COUNT]; /* but for the ended ones */
    TrialPhase phase;
    json_t *documents; /* while the event that brings them is being posted; a trial's until it starts */
    json_t *deletion;
    /* A framework stays here until its tenants have ended. */
    Cloud *allocation;
    GQueue tenants;
    int64_t last_measured;     /* tenants up to this id are known to fit into it */
    struct LiveJob *framework; /* of a tenant, until it has ended */
    GList *tenancy;            /* its place among that one's */
} LiveJob;

/* Of Job, borrowed: the owner's in those states, but for the dormant ones. An owner of 0 is everybody. */
GPtrArray *jobs_list_awake(const Jobs *jobs, int64_t owner, JobState first, JobState last);
/* For a commit that has failed: frees every job, and reads them back. */
void jobs_start_over(Jobs *jobs, const GError *error);
/* For one of the attempts that are `catching_up`. */
void jobs_note_caught_up(Jobs *jobs);

/* Takes over the job, and puts it into `jobs->live`, which frees it on removal. */
LiveJob *live_job_new(Jobs *jobs, Job *job, const char *cloud);
void live_job_free(void *data);
/* Ends its duty, and gives up its place in the queue. */
void live_job_leave_cloud(LiveJob *live);
/* Frees the LiveJob, but keeps the job's name and its place in the queue. */
void live_job_make_dormant(LiveJob *live);

/* NULL if the job is not in memory, or is dormant. */
LiveJob *live_job_find(const Jobs *jobs, int64_t id);
/* The same, but a dormant job is woken. It is dormant again, if it can be, once its next event is on disk. */
LiveJob *live_job_wake(Jobs *jobs, int64_t id);
/* Takes over a job that was just read, and gives it its name and its place, but begins nothing. */
void live_job_restore(Jobs *jobs, Job *job);
/* Folds the event into the job, and has it stored. */
void live_job_post(LiveJob *live, const JobEvent *event);
/* The same for one that happens now. Takes over `data`. */
void live_job_report(LiveJob *live, JobEventType type, json_t *data);
/* Gives the job its place in its cloud's queue, or brings that up to date. */
void scheduling_put(const LiveJob *live);

/* For a job that is new or was just read: makes a framework a cloud, and puts a tenant into that of
 * `framework`, which may be NULL. */
void tenancy_begin(LiveJob *live, LiveJob *framework);
/* For a tenant that has ended. Returns its framework. */
LiveJob *tenancy_end(LiveJob *tenant);
/* Acts on a framework's state, all of which must be on disk. Safe to repeat. */
void tenancy_advance(LiveJob *framework);
/* What a framework has is known only once it is up. Then this fails the jobs that could never start there. */
void tenancy_refuse_misfits(LiveJob *framework);
/* An AttemptOwner's `is_site_needed`, for any LiveJob. */
bool tenancy_needs_site(void *data, const Task *task);
