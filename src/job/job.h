/* A job's state: the fold of its events (job/event.h). Nothing in this folder does I/O. */
#pragma once

#include "base/json.h"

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

enum {
    JOB_NO_EXIT_CODE = -1,
};

/* Times are microseconds since 1970, or 0. Paths are stored ones (cloud/cloud.h). */
typedef struct Job {
    int64_t id;
    int64_t owner;
    int64_t event_count;
    JobState state;
    char *message; /* what it is doing, or how it ended */

    char *name;
    char *cloud;
    char *group; /* the part of the cloud that was asked for, such as a partition; or NULL */
    char *command;
    char *image;
    int64_t millicores; /* reserved */
    int64_t memory;
    int64_t gpus;
    char *gpu_model; /* as it was asked for, or NULL; in full once the queue has chosen one */
    int64_t priority;
    int64_t timeout; /* milliseconds, or 0 */
    int64_t grace;
    int64_t submitted_at;

    char *folder;     /* holds its task folders and Python layer */
    char *files;      /* holds its output and its package's copy: `folder`, unless it resumes another job */
    int64_t files_of; /* the job whose folder that is */
    char *package;
    char *workdir;

    int64_t attempt; /* 0 until it is first dispatched */
    char *token;
    char *pool; /* a job that resumes another has it from the start */
    char *base; /* where its relative paths start, unless in the home */
    char *host;
    char *boot_id;
    char *scheduler_id;    /* by which its cloud's scheduler knows it, once that has accepted it */
    int64_t record_offset; /* how much of the task's records is folded in; 0 until a runner has claimed it */
    int64_t started_at;
    bool has_early_log; /* from a preparation, before it started */

    bool stop_requested;
    bool kill_requested;
    bool timeout_changed;
    bool deleting;
    bool delete_outputs;

    char *cause;
    int64_t exit_code;
    int64_t signal;
    int64_t cpu_time; /* microseconds */
    int64_t peak_memory;
    int64_t lost_log_bytes;
    int64_t ended_at;
} Job;

Job *job_new(int64_t id, int64_t owner);
void job_free(Job *job);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Job, job_free)

const char *job_state_name(JobState state);
/* Ignores case, and takes other tools' names too. */
bool job_state_parse(const char *name, JobState *ret_state);
bool job_state_is_final(JobState state);
/* Whether an attempt is under way, and so holds resources. */
bool job_is_active(const Job *job);
bool job_has_log(const Job *job);

/* The stored form: an object with a member for each field above that is set. */
json_t *job_to_json(const Job *job);
Job *job_from_json(const json_t *stored);
/* Sets the fields for which `values` has a member. */
void job_assign(Job *job, const json_t *values);

/* Paths below the job's folders, to be freed. */
char *job_task_folder(const Job *job, int64_t attempt);
char *job_python_layer(const Job *job);
char *job_output_folder(const Job *job);
char *job_copy_folder(const Job *job);
