/* From the facts about an attempt's end to the job's final state, its cause, and words for both. */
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
    ENDING_COUNT,
} Ending;

/* The data of an EVENT_ENDED: `reason` and an optional `text`. A runner's end record adds exit_code or
 * signal, memory_kills, cpu_time, peak_memory and lost_log_bytes. */
json_t *job_ending_new(Ending ending, const char *text);
Ending job_ending_reason(const json_t *ending);
/* Gives it another reason and text, and keeps its figures. */
void job_ending_overrule(json_t *ending, Ending reason, const char *text);

void task_conclude(const Job *job, Task *task, int64_t time, const json_t *ending);
/* For a job whose tasks have all been concluded. */
void job_conclude(Job *job);
/* One line for an ended job: its outcome, time, CPU and peak memory. */
char *job_summarize(const Job *job);
