/* From the facts about a task's end to its final state, its cause, and words for both. */
#pragma once

#include "job/job.h"

typedef enum Ending {
    ENDING_EXITED,
    ENDING_START_FAILED,
    ENDING_SETUP_FAILED,
    ENDING_TIMED_OUT,
    ENDING_STOPPED,
    ENDING_TERMINATED,    /* something else than Stoker told the runner to end */
    ENDING_LOST,          /* the runner is gone and left no end record */
    ENDING_OUT_OF_MEMORY, /* these two only by a scheduler's word */
    ENDING_PREEMPTED,
    ENDING_COLLATERAL, /* stopped by its gang, which had failed */
    ENDING_DISMISSED,  /* stopped by its gang, which had succeeded */
    ENDING_FRAMEWORK_ENDED,
    ENDING_HUNG,
    ENDING_DEPENDENCY, /* a job that it waited for did not succeed */
    ENDING_IDLE,
    ENDING_COUNT,
} Ending;

/* The data of an EVENT_ENDED: `reason` and an optional `text`. A runner's end record adds exit_code or
 * signal, memory_kills, cpu_time, peak_memory, lost_log_bytes, process, gang_outcome, gang_rank and
 * gang_text; the server may add last_lines, what it read in the log as category, finding, evidence and
 * advice, and as `loss` what of its files it could not get. */
json_t *job_ending_new(Ending ending, const char *text);
Ending job_ending_reason(const json_t *ending);
/* Gives it another reason and text, and keeps its figures. */
void job_ending_overrule(json_t *ending, Ending reason, const char *text);

/* Whether the job may fail because of this. */
bool job_ending_may_be_to_blame(const json_t *ending, const Task *task);
/* Whether this is an end that befalls all tasks alike, and this task's is taken for the job's. */
bool job_ending_stands_for_all(const json_t *ending, const Task *task);

void task_conclude(const Job *job, Task *task, int64_t time, const json_t *ending);
/* One line for an ended job: its outcome, time, CPU and peak memory. */
char *job_summarize_briefly(const Job *job);
/* The same, followed by any diagnosis and last lines. */
char *job_summarize(const Job *job);
