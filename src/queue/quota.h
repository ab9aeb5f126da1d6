/* A limit on what some jobs hold at one time. They may be in several queues. */
#pragma once

#include "queue/resources.h"

#define QUOTA_UNLIMITED INT64_MAX

typedef enum Measure {
    MEASURE_GPUS, /* thousandths, like the cores */
    MEASURE_NPUS,
    MEASURE_CORES,
    MEASURE_MEMORY,
    MEASURE_JOBS,
    MEASURE_COUNT,
} Measure;

typedef struct Load {
    int64_t of[MEASURE_COUNT];
} Load;

typedef struct Quota {
    char *title; /* "your quota" */
    Load limit;

    /* The queues keep the rest, which begins as zeros. */
    Load used;
    /* Only during a pass: what is put by for jobs that wait, and when the first of them will need it. */
    Load earmarked;
    int64_t needed_at;
} Quota;

Load load_of_job(Resources amount);
void load_add(Load *load, const Load *other, int sign);

/* Whether the load fits beside what is `taken`. A measure of which it has nothing does not count. */
bool quota_has_room(const Quota *quota, const Load *taken, const Load *load);
/* What is used, and earmarked before `end`. */
Load quota_taken_until(const Quota *quota, int64_t end);
bool quota_is_earmarked(const Quota *quota);

/* NULL if an unused quota would do; else "needs 16 GPUs, and your quota is 8". */
char *quota_explain_misfit(const Quota *quota, const Load *load);
/* NULL if there is room now; else "waiting for 4 GPUs within your quota (6 of 8 in use)". */
char *quota_explain_shortage(const Quota *quota, const Load *load);
