/* A job's state: the fold of its events (job/event.h). Nothing in this folder does I/O. */
#pragma once

#include "base/json.h"

#define JOBS_FOLDER "jobs"
#define JOB_COPY_NAME "code"

typedef enum JobState {
    JOB_QUEUED,
    JOB_PENDING,
    JOB_PREPARING,
    JOB_RUNNING,
    JOB_STOPPING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_STOPPED,
    JOB_STATE_COUNT,
} JobState;

/* Of the job's files to an object store. The numbers are stored. */
typedef enum UploadState {
    UPLOAD_NONE = 0,
    UPLOAD_PENDING = 1, /* until the job has ended, and between tries */
    UPLOAD_RUNNING = 2,
    UPLOAD_DONE = 3,
    UPLOAD_FAILED = 4,
    UPLOAD_CANCELLED = 5, /* by the job's deletion */
} UploadState;

enum {
    JOB_NO_EXIT_CODE = -1,
    JOB_NO_RANK = -1,
};

/* What some of a job's tasks have in common. A job without roles has one. */
typedef struct Role {
    char *name; /* NULL in a job without roles */
    int64_t replicas;
    int64_t processes; /* the most that a task's runner starts; 0 stands for 1 */
    char *command;     /* NULL likewise */
    char *image;
    int64_t millicores; /* reserved for each task */
    int64_t memory;
    int64_t milligpus;
    int64_t npus;
    char *device_model; /* as it was asked for, or NULL */
    int64_t device_ids; /* a DeviceSet (wire/device.h), if those very ones were asked for */

    /* Its part in the ending rule, as wire/ending_rule.h has it. */
    bool service;
    int64_t min_failed;
    int64_t min_succeeded;
} Role;

/* How a task, or a whole job, ended. */
typedef struct Outcome {
    char *cause;
    int64_t exit_code;
    int64_t signal;
    int64_t cpu_time; /* microseconds; a job has the sums of its tasks' figures */
    int64_t peak_memory;
    int64_t lost_log_bytes;

    /* The diagnosis of a failure. */
    char *category; /* one of failure_categories (base/failure_kinds.h) */
    char *finding;  /* one line, or NULL if the message says it all */
    char *evidence; /* lines of the log, or NULL */
    char *advice;
} Outcome;

/* Times are microseconds since 1970, or 0. Paths are stored ones (cloud/cloud.h). */
typedef struct Task {
    int64_t rank;
    const Role *role;
    int64_t index;  /* within its role */
    JobState state; /* final only once nothing of it is left */
    char *message;

    char *token;
    char *pool; /* a job that resumes another has it from the start */
    char *node; /* in a framework, the rank of that task of it in which this one runs */
    char *base; /* where its relative paths start, unless in the home */
    char *host;
    char *machine; /* its scheduler's name for the node, where that is not `host` */
    char *boot_id;
    char *device_model;    /* in full, as the queue chose it */
    int64_t devices;       /* a DeviceSet */
    int64_t record_offset; /* how much of its records is folded in; 0 until a runner has claimed it */
    bool has_early_log;    /* from a preparation, before it started */
    int64_t started_at;
    bool has_run;     /* its processes have started */
    int64_t time_off; /* milliseconds of staging, which do not count against the timeout */

    json_t *earlier_files; /* as task_locate_files() had it in the last attempt in which it started */
    bool is_suspect;       /* the last attempt may have failed because of where this task was */
    bool is_displaced;     /* it has made way there, and its files will follow it anywhere */

    Outcome outcome;
    char *last_lines;   /* of its log, if it may be to blame; kept until the job ends */
    bool is_collateral; /* it ended because another task had failed */
    int64_t ended_at;
} Task;

typedef struct Job {
    int64_t id;
    int64_t owner;
    int64_t event_count;
    JobState state;
    char *message; /* what it is doing, or how it ended */

    char *name;
    char *cloud;
    char *group; /* the part of the cloud that was asked for, such as a partition; or NULL */
    char *queue; /* of the configuration, or NULL */
    char *command;
    int64_t priority;
    int64_t timeout; /* milliseconds, or 0 */
    int64_t grace;
    int64_t staging_allowance; /* see datasets_allowance() */
    int64_t slice; /* the longest that one attempt may run, if its cloud has such a limit; else 0 */
    int64_t spent; /* how long its earlier attempts ran */
    int64_t submitted_at;

    /* From its first event on it has at least one of each, and none ever moves in memory. */
    Role *roles;
    int64_t role_count;
    Task *tasks; /* by rank */
    int64_t size;

    char *type;        /* of a framework, such as "ray"; NULL for any other job */
    int64_t framework; /* the one that it runs in, or 0. Its cloud and its tasks' pools are that one's */
    bool is_paired;    /* of a framework that was launched for one job, and of that job */
    bool is_notebook;

    /* Each site with a task has these folders. */
    char *folder;     /* holds its task folders and Python layer */
    char *files;      /* holds its output and its package's copy: `folder`, unless it resumes another job */
    int64_t files_of; /* the job whose folder that is */
    char *package;
    char *workdir;

    int64_t attempt;    /* 0 until it is first dispatched */
    char *secret;       /* the attempt's, of a gang, framework or notebook; never shown with the job */
    char *scheduler_id; /* by which its cloud's scheduler knows it, once that has accepted it */
    int64_t started_at; /* of the first task to start */
    int64_t dispatched_at;
    bool is_preemptible;
    bool is_preempted; /* its attempt is to make way, and another will follow */

    /* Of a job that may be tried again (job/retry.h). */
    int64_t retries;
    char *retry_on;       /* with commas; NULL for the default */
    int64_t warning_time; /* how far into a slice it is warned of that one's end, or 0 */
    int64_t retries_used;
    int64_t past_attempts; /* how many have ended and been followed by a return to the queue */
    json_t *history;       /* of the last of those */
    json_t *suspects;      /* names of nodes to avoid */
    json_t *former_files;  /* as task_locate_files(), on each site that it has been on */

    /* A queued job that is held is not yet in its cloud's queue (server/hold.h). */
    bool is_held;
    int64_t held_until;
    json_t *after;  /* the ids of the jobs that it follows */
    json_t *inputs; /* for each of those that has succeeded, by its id, what job_locate_files() gave */

    /* Of a sweep (job/tally.h). Its own tasks never run: they are the pattern for those of its trials. */
    int64_t trial_count; /* 0 for any other job */
    int64_t trials_made;
    int64_t trials_succeeded;
    int64_t trials_failed;
    int64_t trials_stopped;
    int64_t tolerated; /* failures */
    char *objective;   /* a metric's name, or NULL */
    bool maximizes;
    json_t *best_trial; /* these two are the data of an EVENT_TRIAL_ENDED */
    json_t *first_failed_trial;
    json_t *trial_pools; /* job_list_pools() of all that have ended */

    /* Of a trial. */
    int64_t sweep;
    int64_t trial; /* from 1 */
    json_t *parameters;
    json_t *marks; /* the objective at each rung that it has reached; null where that was no number */
    json_t *score; /* its last value */
    bool owes_report;

    char *notify_on; /* the states whose notification is owed, with commas; or NULL */

    /* Of a job of several tasks (job/verdict.h). */
    bool aborted;         /* one could not start, so the others are stopped */
    int64_t gang_outcome; /* the gang's own verdict (wire/gang.h) */
    int64_t gang_rank;
    char *gang_text;

    bool stop_requested;
    char *stop_reason; /* if the request was not its user's own */
    bool kill_requested;
    bool timeout_changed;
    bool deleting;
    bool delete_outputs;
    bool is_restored; /* from a backup: whatever it had yet to start may have run, and so never starts */

    Outcome outcome;
    int64_t culprit;  /* the rank whose failure ended a job of several tasks, or JOB_NO_RANK */
    char *last_lines; /* what the task or process to blame printed last, if there were several; or NULL */
    int64_t ended_at;

    char *outputs;        /* the address that its files go to, or NULL */
    int64_t upload_state; /* an UploadState */
    bool upload_was_begun;
    char *upload_message; /* why it is delayed or has failed, or what it left out */
    int64_t upload_files; /* what its latest try has sent */
    int64_t upload_size;
    int64_t upload_total_size;
} Job;

#define JOB_FOREACH_TASK(task, job) \
    for (const Task *task = (job)->tasks; task < (job)->tasks + (job)->size; task++)

Job *job_new(int64_t id, int64_t owner);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

const char *job_state_name(JobState state);
/* Ignores case, and takes other tools' names too. */
bool job_state_parse(const char *name, JobState *ret_state);
bool job_state_is_final(JobState state);
/* Whether an attempt is under way, and so holds resources. */
bool job_is_active(const Job *job);
/* Whether its tasks have orders to stop. */
bool job_is_halting(const Job *job);

/* The milliseconds after which the runners of the present attempt end it, or 0. */
int64_t job_attempt_timeout(const Job *job);

/* Whether any of its roles has one. */
bool job_has_image(const Job *job);
bool job_is_sweep(const Job *job);
/* Whether it has ended in a way that someone is still to be told of. */
bool job_owes_notification(const Job *job);
/* Whether an upload is under way, or still to come. */
bool job_owes_upload(const Job *job);

bool task_has_log(const Task *task);
/* What stands before the names of a process's stdout and stderr, to be freed; "" if it is the only one. */
char *role_log_prefix(const Role *role, int64_t process);
/* The name of the task's pool in the queue that seats it. */
const char *task_seat(const Task *task);
/* Whether no task of a lower rank has its pool. These tasks stand for the job's sites. */
bool task_is_first_in_pool(const Job *job, const Task *task);
bool job_has_one_pool(const Job *job);
/* Whether no task of a lower rank has its Python layer. */
bool task_is_first_in_layer(const Job *job, const Task *task);
/* For people, to be freed: "worker-1 (rank 3)", or "rank 3" in a job without roles. */
char *task_describe(const Task *task);
/* The text, after the task's name if the job has several; to be freed. */
char *task_say(const Job *job, const Task *task, const char *text);

/* Forgets the task's attempt, but for where it was. */
void task_reset(Task *task);
void outcome_reset(Outcome *outcome);
json_t *outcome_to_json(const Outcome *outcome);

/* Where a task that has been placed keeps its files: a stored job of that one task, with what finds them, and
 * as `witness` a stored path that exists only where they can be seen. */
json_t *task_locate_files(const Job *job, const Task *task);
/* An array with one of those for each of its sites. A sweep has those of its best trial. */
json_t *job_locate_files(const Job *job);
/* The pool in one of those stored jobs. */
const char *located_pool(const json_t *source);
/* An object whose keys are all the pools that it has been placed in. */
json_t *job_list_pools(const Job *job);

/* The stored form: an object with a member for each field above that is set. Its `tasks` are the first and
 * `changed`, or all if that is NULL. */
json_t *job_to_json(const Job *job, const Task *changed);
json_t *task_to_json(const Task *task);
Job *job_from_json(const json_t *stored);
/* Sets the fields for which `values` has a member. The first `roles` to be assigned make the tasks, and
 * each of `tasks` goes to the task with its `rank`. */
void job_assign(Job *job, const json_t *values);

/* Paths below the job's folders, to be freed. */
char *job_task_folder(const Job *job, int64_t attempt, int64_t rank);
/* For what the tasks of a gang share in one attempt. */
char *job_gang_folder(const Job *job, int64_t attempt);
char *job_meeting_file(const Job *job);
/* Roles share one if they have the same image. */
char *job_python_layer(const Job *job, const Role *role);
char *job_output_folder(const Job *job);
char *job_input_folder(const Job *job);
char *job_copy_folder(const Job *job);
