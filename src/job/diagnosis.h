/* From the facts about an attempt's end to the job's final state, its cause, and words for both. */
#pragma once

#include "job/job.h"

typedef enum Ending {
    ENDING_EXITED,
    ENDING_START_FAILED,
    ENDING_SETUP_FAILED,
    ENDING_TIMED_OUT,
    ENDING_STOPPED,
    ENDING_TERMINATED, /* something else than Stoker told the runner to end */
    ENDING_LOST,       /* the runner is gone and left no end record */
    ENDING_COUNT,
} Ending;

/* The data of an EVENT_ENDED: `reason` and an optional `text`. A runner's end record adds exit_code or
 * signal, memory_kills, cpu_time, peak_memory and lost_log_bytes. */
json_t *job_ending_new(Ending ending, const char *text);

void job_conclude(Job *job, const json_t *ending);
/* One line for an ended job: its outcome, time, CPU and peak memory. */
char *job_summarize(const Job *job);
